"""Renders spheres that live in constant memory."""

from kerna.capi cimport *

from ._glue cimport handle, tiles


def render(context, module, spheres, picture):
    """Draws a record array of spheres into a device array of shape (height, width, 4)."""
    height, width, channels = picture.shape
    if len(spheres) != 32 or channels != 4:
        raise ValueError(f"it takes 32 spheres and 4 channels, not {len(spheres)} and {channels}")

    # CUDA's constant memory is a variable of the module. OpenCL's is one more argument.
    cdef bint is_variable = module.language == "cuda"
    if is_variable:
        constant = module.variable("spheres", spheres.dtype)
        constant.copy_from(spheres)
    else:
        constant = context.to_device(spheres)

    kernel = module["render"]
    cdef kerna_function function = <kerna_function>handle(kernel)
    cdef kerna_array pixels = <kerna_array>handle(picture)
    cdef kerna_launch_config config = tiles(width, height)
    cdef kerna_arg[4] args = [
        kerna_arg_array(pixels),
        kerna_arg_int(width),
        kerna_arg_int(height),
        kerna_arg_array(<kerna_array>handle(constant)),
    ]
    with nogil:
        check(kerna_launch(function, &config, args, 3 if is_variable else 4))
        check(kerna_array_synchronize(pixels))

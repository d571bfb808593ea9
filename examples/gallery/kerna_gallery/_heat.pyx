# cython: boundscheck=False
"""Heat spreading over a plate: many small steps, recorded once as a graph and replayed."""

from libc.stdint cimport uint64_t

from kerna.capi cimport *

from ._glue cimport handle, tiles


def simulate(context, kernel, sources, float rate, int steps_per_frame, float[:, :, ::1] frames):
    """Starts from a cold plate, and stores its temperatures in each frame in turn."""
    height, width = sources.shape
    owners = [context.stream(), context.zeros((height, width), "float32")]
    owners.append(context.texture(owners[1], filter="nearest", edge="clamp"))
    cdef kerna_stream stream = <kerna_stream>handle(owners[0])
    cdef kerna_array plate = <kerna_array>handle(owners[1])
    cdef kerna_texture texture = <kerna_texture>handle(owners[2])
    cdef kerna_function function = <kerna_function>handle(kernel)
    cdef kerna_launch_config config = tiles(width, height)
    config.stream = stream
    cdef kerna_arg[6] args = [
        kerna_arg_texture(texture),
        kerna_arg_array(<kerna_array>handle(sources)),
        kerna_arg_array(plate),
        kerna_arg_int(width),
        kerna_arg_int(height),
        kerna_arg_float(rate),
    ]
    cdef uint64_t frame_bytes = frames.strides[0]
    cdef kerna_graph steps = NULL
    cdef int index

    with nogil:
        check(kerna_graph_begin(stream))
        for index in range(steps_per_frame):
            check(kerna_launch(function, &config, args, 6))
            check(kerna_texture_copy(texture, plate, stream))
        check(kerna_graph_end(stream, &steps))
        try:
            for index in range(frames.shape[0]):
                check(kerna_graph_launch(steps, stream))
                check(kerna_array_to_host(plate, &frames[index, 0, 0], frame_bytes))
        finally:
            kerna_graph_release(steps)

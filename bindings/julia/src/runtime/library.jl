# What concerns the whole library, and no one device.

const BACKENDS = (cuda = KERNA_BACKEND_CUDA, opencl = KERNA_BACKEND_OPENCL)

"""
    Kerna.check_backend(:cuda | :opencl)

Throws a [`KernaError`](@ref) with the reason, if that back end has no device.
"""
function check_backend(backend)
    code = choose(:backend, BACKENDS, backend)
    return without_collections(() -> kerna_backend_check(code))
end

"""
    Kerna.add_cuda_root(folder)

Adds a folder under which to look for NVRTC, cuBLAS and CUDA's headers, before `CUDA_HOME`.
"""
add_cuda_root(folder::AbstractString) = kerna_add_cuda_root(folder)

const COMPONENTS = (
    cuda_driver = KERNA_COMPONENT_CUDA_DRIVER, opencl_loader = KERNA_COMPONENT_OPENCL_LOADER,
    nvrtc = KERNA_COMPONENT_NVRTC, nvcc = KERNA_COMPONENT_NVCC,
    cuda_headers = KERNA_COMPONENT_CUDA_HEADERS, cublas = KERNA_COMPONENT_CUBLAS,
    cufft = KERNA_COMPONENT_CUFFT, clblast = KERNA_COMPONENT_CLBLAST, nvtx = KERNA_COMPONENT_NVTX,
)

"""
    Kerna.find_component(component) -> String

The path of `:cuda_driver`, `:opencl_loader`, `:nvrtc`, `:nvcc`, `:cuda_headers`, `:cublas`,
`:cufft`, `:clblast` or `:nvtx`. Throws a [`KernaError`](@ref) that says what to install, if there is none.
"""
find_component(component) = kerna_component_find(choose(:component, COMPONENTS, component))

"""
    Kerna.cache_info() -> NamedTuple

The disk cache's `folder`, `entry_count`, `used_bytes` and `limit_bytes`, and the `problem` if
nothing can be stored there.
"""
cache_info() = named_tuple(kerna_cache_get_info())

"""
    Kerna.clear_cache()

Removes all that Kerna stored in the disk cache. Loaded modules go on working.
"""
clear_cache() = kerna_cache_clear()

"""
    Kerna.nvtx_range(f, name)

Calls `f()` inside a named range, which profilers such as Nsight Systems show.
"""
function nvtx_range(f, name::AbstractString)
    task = current_task()
    was_sticky = task.sticky
    kerna_range_push(name)
    task.sticky = true  # A range belongs to a thread.
    try
        return f()
    finally
        kerna_range_pop()
        task.sticky = was_sticky
    end
end

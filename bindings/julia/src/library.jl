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

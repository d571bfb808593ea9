# A CPU device that behaves as an OpenCL GPU: its arrays have no address.
using Kerna

message(f) = try f() catch error description(error) end

ENV["KERNA_OPENCL_BUFFERS"] = "1"
device!("cpu")
a = CuArray(Int32[1, 2, 3])
println(message(() -> pointer(a)))
println(message(() -> host_view(a)))
pinned = Kerna.zeros(Int32, 3; memory = :pinned)
println(host_view(copyto!(pinned, a)))

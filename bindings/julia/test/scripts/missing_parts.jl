# First there is no library, then there is no OpenCL driver.
using Kerna

message(f) = try f() catch error description(error) end

withenv("KERNA_LIBRARY" => "/nowhere/libkerna.so") do
    println(message(devcount))
end

ENV["OCL_ICD_VENDORS"] = mktempdir()
delete!(ENV, "OCL_ICD_FILENAMES")
println("OpenCL devices: ", count(dev -> Kerna.info(dev).backend == :opencl, devices()))
println(message(() -> CuDevice("opencl")))

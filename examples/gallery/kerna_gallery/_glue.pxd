from libc.stdint cimport uint64_t, uintptr_t
from libc.string cimport memset

from kerna.capi cimport kerna_launch_config


cdef inline void* handle(owner) except? NULL:
    """The C handle inside an object of the Python package. It lasts as long as that object."""
    return <void*><uintptr_t>owner.handle


cdef inline kerna_launch_config line(uint64_t grid, uint64_t block) noexcept nogil:
    cdef kerna_launch_config config
    memset(&config, 0, sizeof(config))
    config.struct_size = sizeof(config)
    config.grid[0] = grid
    config.block[0] = block
    return config


cdef inline kerna_launch_config tiles(uint64_t width, uint64_t height) noexcept nogil:
    """Enough blocks of 16 x 16 threads to cover a rectangle."""
    cdef kerna_launch_config config = line((width + 15) // 16, 16)
    config.ndim = 2
    config.grid[1] = (height + 15) // 16
    config.block[1] = 16
    return config

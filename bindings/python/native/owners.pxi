# Python objects that own memory or streams which the library still uses.
#
# The library gives an owner back on any thread, perhaps while the interpreter shuts down, when
# taking the GIL would end that thread in the middle of a call. So its deleter only queues the
# owner, and the next allocation, release or wait drops it.

cdef extern from *:
    """
    typedef struct Owner {
      struct Owner* next;
      PyObject* object;
    } Owner;

    static Owner* returned_owners;

    static void return_owner(void* pointer) {
      Owner* owner = pointer;
      owner->next = __atomic_load_n(&returned_owners, __ATOMIC_RELAXED);
      while (!__atomic_compare_exchange_n(&returned_owners, &owner->next, owner, 1,
                                          __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
      }
    }

    static inline Owner* take_returned_owners(void) {
      if (!__atomic_load_n(&returned_owners, __ATOMIC_RELAXED)) return NULL;
      return __atomic_exchange_n(&returned_owners, NULL, __ATOMIC_ACQUIRE);
    }
    """
    ctypedef struct Owner:
        Owner* next
        PyObject* object

    void return_owner(void* owner) noexcept nogil
    Owner* take_returned_owners() noexcept nogil


cdef Owner* hold_owner(object value) except NULL:
    cdef Owner* owner = <Owner*>malloc(sizeof(Owner))
    if owner == NULL:
        raise MemoryError()
    Py_INCREF(value)
    owner.object = <PyObject*>value
    return owner


cdef inline void drop_returned_owners() noexcept:
    cdef Owner* owner = take_returned_owners()
    cdef Owner* following
    while owner != NULL:
        following = owner.next
        Py_DECREF(<object>owner.object)
        free(owner)
        owner = following

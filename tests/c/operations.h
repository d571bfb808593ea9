// What the tests of map, reduce and scan share.
#ifndef KERNA_TESTS_OPERATIONS_H
#define KERNA_TESTS_OPERATIONS_H

#include "fixtures.h"

// Stands for a list of operands and its length.
#define OPERANDS(...) \
  ((const kerna_operand[]){__VA_ARGS__}), (uint32_t)COUNT(((kerna_operand[]){__VA_ARGS__}))
#define PREPARED(...) SIZED(kerna_operation_options, __VA_ARGS__)
#define RUN(...) SIZED(kerna_run_options, __VA_ARGS__)

static inline void release_operation(void* operation) { kerna_operation_release(operation); }

static inline kerna_operation new_operation(const kerna_operand* operands, uint32_t count,
                                            const char* code,
                                            const kerna_operation_options* options) {
  kerna_operation operation = NULL;
  ASSERT_OK(kerna_operation_create(tested.context, operands, count, code, options, &operation));
  at_test_end(release_operation, operation);
  return operation;
}

// Runs an operation that is given one null, and returns the array that it makes.
static inline kerna_array made_by(kerna_operation operation, const kerna_run_options* options,
                                  const kerna_arg* args, uint32_t count) {
  kerna_array made = NULL;
  ASSERT_OK(kerna_operation_run(operation, options, args, count, &made));
  return own_array(made);
}

#endif

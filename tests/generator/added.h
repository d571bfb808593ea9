/* The tests add this to a copy of kerna.h. */

#define KERNA_ADDED_MASK (1 << 4 | 0x3) /**< A macro that takes evaluating. */

/** A struct with padding, and a field that Python and Julia cannot call by its name. */
typedef struct kerna_added_total {
  uint64_t struct_size; /**< Set this to `sizeof(kerna_added_total)`. */
  uint8_t global;       /**< 1. */
  double sum;           /**< The total. */
  const char* label;    /**< The label that was given. */
} kerna_added_total;

/** Sums "terms" for $5 \ each, from `from`. */
KERNA_API kerna_status kerna_added_sum(const char* label, uint32_t count, const int64_t* terms,
                                       double from, kerna_added_total* out);

/** Fails with that status, as driver code 700. */
KERNA_API kerna_status kerna_added_fail(kerna_status status);

/** Copies bytes. */
KERNA_API kerna_status kerna_added_copy(void* destination, const void* source, uint64_t bytes);

/** Joins the defines, each followed by a semicolon. */
KERNA_API kerna_status kerna_added_join(const kerna_module_options* options, const char** out);

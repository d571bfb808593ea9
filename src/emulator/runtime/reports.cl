// How a kernel stops, and tells the host why.

struct Stopping {
  uint cause, place, thread, touch;
  ulong address, bytes, first, last;
  ulong subject;  // the address of a C string
};

// A kernel may have thousands of these, so each must be little to compile.
RARE void note_stop(struct Stopping* stopping, uint cause, uint place, uint thread, ulong subject,
                    ulong file, ulong line) {
  *stopping =
      (struct Stopping){cause, place, thread, .bytes = line, .first = file, .subject = subject};
}

#define STOP_WITH(...)                 \
  {                                    \
    note_stop(&stopping, __VA_ARGS__); \
    goto stopped;                      \
  }
#define STOP(cause, place) STOP_WITH(cause, place, thread, 0, 0, 0)
#define ASSERTION_FAILED(place, ...) STOP_WITH(CAUSE_ASSERT, place, thread, __VA_ARGS__)

typedef volatile global struct Reports* ReportsPointer;

HELPER ReportsPointer lock_reports(global uchar* memory, ulong address) {
  const ReportsPointer reports = (ReportsPointer)(memory + address);
  while (atomic_xchg(&reports->lock, 1)) {
  }
  return reports;
}

HELPER void unlock_reports(ReportsPointer reports) {
  reports->has_news = 1;
  atomic_xchg(&reports->lock, 0);
}

RARE void copy_text(volatile global char* to, global const uchar* from) {
  uint length = 0;
  for (; length + 1 < REPORT_TEXT_BYTES && from[length]; ++length) to[length] = from[length];
  to[length] = 0;
}

// The first kernel to stop is the one that the host hears of.
RARE void report(global uchar* memory, struct LaunchHeader header, struct Stopping why,
                 uint3 block) {
  const ReportsPointer reports = lock_reports(memory, header.reports);
  volatile global struct Stop* const stop = &reports->stop;
  if (!reports->has_stop) {
    reports->has_stop = 1;
    const ulong place =
        why.cause == CAUSE_ASSERT ? why.first : GLOBAL(ulong, header.texts + 8 * why.place);
    stop->cause = why.cause, stop->touch = why.touch;
    stop->block[0] = block.x, stop->block[1] = block.y, stop->block[2] = block.z;
    stop->thread[0] = why.thread % header.block[0];
    stop->thread[1] = why.thread / header.block[0] % header.block[1];
    stop->thread[2] = why.thread / header.block[0] / header.block[1];
    stop->address = why.address, stop->bytes = why.bytes;
    stop->first = why.first, stop->last = why.last;
    copy_text(stop->signature, memory + GLOBAL(ulong, header.texts));
    stop->place[0] = stop->subject[0] = 0;
    if (place) copy_text(stop->place, memory + place);
    if (why.subject) copy_text(stop->subject, memory + why.subject);
  }
  unlock_reports(reports);
}

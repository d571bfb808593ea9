// Lets a launch have more blocks under way than there are cores, so that they can wait for one
// another. Each block that has started has a seat: scratch memory for all its state. A block that
// has spun for a while leaves its seat marked as waiting, and its work-item moves on to the next
// seat, to start or resume another. No seat belongs to a work-item, since the driver need not run
// those side by side.

enum { SEAT_EMPTY, SEAT_WAITING, SEAT_TAKEN };
typedef volatile global struct Claims* ClaimsPointer;

// Takes the first seat from `*seat` on that has work, and returns its state. SEAT_TAKEN means that
// all the work left is in other hands, which will come back to it.
RARE uint take_seat(ClaimsPointer claims, uint seats, uint* seat) {
  PLAIN_LOOP
  for (uint tried = 0; tried < seats; ++tried, ++*seat) {
    if (*seat >= seats) *seat = 0;
    const uint state = claims->seats[*seat];
    const bool has_work = state == SEAT_WAITING || state == SEAT_EMPTY && claims->next < seats;
    if (has_work && atomic_cmpxchg(claims->seats + *seat, state, SEAT_TAKEN) == state) {
      FENCE;
      return state;
    }
  }
  return SEAT_TAKEN;
}

HELPER void leave_seat(ClaimsPointer claims, uint seat, uint state) {
  FENCE;
  claims->seats[seat] = state;
}

// A block that has arrived at the grid's barrier more often than one that has ended waits in vain.
// The counts are inverted, so that zero means that none has ended.
HELPER void note_end(ClaimsPointer claims, TeamPointer team) {
  atomic_max(&claims->fewest_grid_syncs, ~team->grid_syncs);
}
HELPER bool waits_in_vain(ClaimsPointer claims, TeamPointer team) {
  return team->grid_syncs > ~claims->fewest_grid_syncs;
}

RARE void clear_seats(ClaimsPointer claims, uint seats) {
  claims->fewest_grid_syncs = 0;
  PLAIN_LOOP
  for (uint seat = 0; seat < seats; ++seat) claims->seats[seat] = SEAT_EMPTY;
}

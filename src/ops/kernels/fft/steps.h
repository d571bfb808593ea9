// What the kernel fft_step can do to each line. The host includes this too.
enum FftStep {
  FFT_WIDEN,     // gives real numbers imaginary parts of zero
  FFT_NARROW,    // keeps the real parts
  FFT_PACK,      // takes real numbers in pairs, as complex ones
  FFT_UNPACK,    // the reverse
  FFT_CUT,       // keeps the start
  FFT_MIRROR,    // completes a half spectrum
  FFT_SPLIT,     // turns the spectrum of packed numbers into the half spectrum of the real ones
  FFT_JOIN,      // the reverse, times two
  FFT_CHIRP,     // multiplies by the chirp, and cuts or pads
  FFT_FILTER,    // makes the chirp's conjugate, wrapped around, for a convolution
  FFT_MULTIPLY,  // multiplies by the table
};

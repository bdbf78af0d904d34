//! The limits on what a zebin may ask for. Input past one is refused.

/// The most items in one list of `.ze_info`, such as that of the kernels.
pub const MAX_LIST_LENGTH: u64 = 1 << 18;

/// Any `.ze_info` may have this many keys and values.
pub const ANY_RATIO_VALUES: u64 = 1 << 16;

/// Each further key or value needs this many bytes of text, since it takes far more in memory.
/// The compiler writes about 16.
pub const MIN_BYTES_PER_VALUE: u64 = 6;

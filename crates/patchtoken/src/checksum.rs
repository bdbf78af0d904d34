/// The checksum of a kernel's body: all that follows its header.
///
/// ```
/// assert_eq!(patchtoken::checksum(b"abcd"), 0x89c0_7bab);
/// ```
pub fn checksum(body: &[u8]) -> u32 {
    let (words, tail) = body.as_chunks();
    let start = [0x428a_2f98, 0x7137_4491, 0xb5c0_fbcf];
    let mut state = words.iter().fold(start, |state, &word| mix(state, u32::from_le_bytes(word)));
    if !tail.is_empty() {
        state = mix(state, tail.iter().fold(0, |word, &byte| (word | u32::from(byte)) << 8));
    }
    state[2]
}

/// Bob Jenkins's 96-bit mix.
#[inline]
fn mix([mut a, mut b, mut c]: [u32; 3], word: u32) -> [u32; 3] {
    a ^= word;
    for shifts in [[13, 8, 13], [12, 16, 5], [3, 10, 15]] {
        a = a.wrapping_sub(b).wrapping_sub(c) ^ (c >> shifts[0]);
        b = b.wrapping_sub(c).wrapping_sub(a) ^ (a << shifts[1]);
        c = c.wrapping_sub(a).wrapping_sub(b) ^ (b >> shifts[2]);
    }
    [a, b, c]
}

//! Names from the file, as an assembler reads them.

use core::fmt;

/// What starts the names of registers and of functions of operands.
const OPERAND_WORDS: &str = "vcc exec m0 scc null off src_ flat_scratch xnack_mask tba tma \
    lds_direct shared_base shared_limit private_base private_limit pops_ pc abs neg sext lit";
pub(super) const COPY: &str = ".copy";
const LONGEST_OPERAND: usize = 1024;

/// A name that cannot end its statement. It prints in quotes if it needs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name<'a> {
    pub(super) text: &'a str,
    /// If it is not 0, another symbol has this text, and the number goes into a suffix.
    pub(super) copy: u32,
    is_plain: bool,
}

impl<'a> Name<'a> {
    pub(super) fn new(name: &'a [u8]) -> Option<Self> {
        let is_safe = |byte: &u8| (b' '..=b'~').contains(byte) && !b"\"\\".contains(byte);
        // `.L` starts the labels, and a lone dot is the current address.
        if name == b"." || name.starts_with(b".L") || !name.iter().all(is_safe) {
            return None;
        }
        let digit_at = usize::from(*name.first()? == b'.');
        let is_plain = !name[digit_at].is_ascii_digit()
            && name[0] != b'$'
            && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte));
        Some(Self { text: str::from_utf8(name).ok()?, copy: 0, is_plain })
    }

    /// Whether an instruction's operand of this name is surely the symbol.
    pub(super) fn can_be_operand(self) -> bool {
        let stem = || self.text.trim_end_matches(|it: char| it.is_ascii_digit());
        self.is_plain
            && self.text.len() <= LONGEST_OPERAND
            && !["v", "s", "a", "acc", "ttmp"].contains(&stem())
            && !OPERAND_WORDS.split(' ').any(|word| self.text.starts_with(word))
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = if self.is_plain { "" } else { "\"" };
        match self.copy {
            0 => write!(f, "{quote}{}{quote}", self.text),
            copy => write!(f, "{quote}{}{COPY}{copy}{quote}", self.text),
        }
    }
}

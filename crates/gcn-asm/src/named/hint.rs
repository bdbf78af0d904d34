//! The temporal hint of gfx12: `th:TH_LOAD_NT`.

use crate::Text;
use crate::error::{Error, ErrorKind};
use crate::parse::Cursor;

/// The kind of access, which decides what the hints mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Traffic {
    Load,
    Store,
    Atomic,
}

const DEVICE: i32 = 2;
const SYSTEM: i32 = 3;

impl Traffic {
    fn prefix(self) -> &'static str {
        ["TH_LOAD_", "TH_STORE_", "TH_ATOMIC_"][self as usize]
    }

    /// The name of a hint in a scope. It is empty where the hint has none.
    fn name(self, hint: u32, scope: i32) -> &'static str {
        let names = match self {
            Self::Load | Self::Store if hint == 3 && scope == SYSTEM => return "BYPASS",
            Self::Atomic if hint > 3 && scope < DEVICE => return "",
            Self::Load => ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""],
            Self::Store => ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"],
            Self::Atomic => ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""],
        };
        names[hint as usize % 8]
    }

    /// The hint that `word` names for this kind of access in this scope.
    pub(crate) fn hint(self, word: &str, scope: i32) -> Result<u32, ErrorKind> {
        let name = match word.strip_prefix(self.prefix()) {
            _ if word == "TH_DEFAULT" => return Ok(0),
            Some("RT_RETURN") => "RETURN",
            Some(name) => name,
            None => return Err(ErrorKind::Restricted("the hint is for another kind of access")),
        };
        let scope = if self == Self::Atomic { SYSTEM } else { scope };
        let hint = (0..8).find(|&hint| !name.is_empty() && self.name(hint, scope) == name);
        hint.ok_or(ErrorKind::Restricted("no hint has this name in this scope"))
    }
}

pub(crate) fn print(traffic: Traffic, hint: u32, scope: i32, text: &mut Text) {
    match traffic.name(hint, scope) {
        "" if traffic == Traffic::Atomic => text.str(traffic.prefix()).hex(hint.into()),
        "" => text.hex(hint.into()),
        name => text.str(traffic.prefix()).str(name),
    };
}

/// Skips the name after `th:`, which has a value only once the instruction and scope are known.
pub(crate) fn parse<'a>(cursor: &mut Cursor<'a, '_>) -> Result<&'a str, Error> {
    let word = cursor.word();
    if !word.starts_with("TH_") {
        return Err(cursor.at_word(ErrorKind::UnknownName("temporal hint")));
    }
    cursor.skip(word);
    Ok(word)
}

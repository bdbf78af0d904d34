use core::fmt;

use gfx_target::TargetId;

/// The id of a bundle's entry: `kind-arch-vendor-os-environment-targetid`.
///
/// It keeps the bytes as they were written, because old runtimes match only their own spelling.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct EntryId<'a>(pub &'a [u8]);

impl<'a> EntryId<'a> {
    /// The offload kind: `host`, `hip`, `hipv4`, `hcc`, `openmp`, `sycl` and so on.
    pub fn kind(self) -> &'a str {
        self.split().0
    }

    /// Whether this entry stands for the host's code.
    pub fn is_host(self) -> bool {
        self.kind() == "host"
    }

    /// All that follows the kind: the triple and the target id.
    pub fn triple(self) -> &'a str {
        self.split().1
    }

    /// The AMD target, if the id names one.
    pub fn target(self) -> Option<TargetId<'a>> {
        TargetId::from_triple(self.triple()).filter(|_| !self.is_host())
    }

    fn split(self) -> (&'a str, &'a str) {
        let text = self.0.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        text.split_once('-').unwrap_or((text, ""))
    }
}

/// Escapes whatever is not printable ASCII.
impl fmt::Display for EntryId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(f)
    }
}

impl fmt::Debug for EntryId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EntryId({self})")
    }
}

//! Finding containers and images in a stretch of bytes, and finding them again after damage.

use aho_corasick::{AhoCorasick, MatchKind};
use gpubin_bytes::{ErrorKind, Input, Magic, limits};

use super::{EMBEDDED, End, embedded_format};
use crate::error::Fault;
use crate::found::{Found, Item, Scratch};
use crate::region::Region;

/// After this many items the rest is left to a task, so that the tree is never collected.
const ITEMS_AT_ONCE: usize = 512;

/// What a stretch of bytes should hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expect {
    /// Containers with zeros between them. Anything else is damage.
    Sequence,
    /// Containers among other data.
    Containers,
    /// Containers and bare images among other data.
    Anything,
}

/// The searcher for all magics at once. It is built when it is first needed.
#[derive(Default)]
pub(crate) struct Magics(Option<AhoCorasick>);

impl Magics {
    /// The bytes from the next magic on.
    fn next<'i>(&mut self, input: Input<'i>) -> Input<'i> {
        let searcher = self.0.get_or_insert_with(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostFirst)
                .build(EMBEDDED.iter().map(|format| &format.magic[..4]))
                .expect("a few short patterns are within the searcher's limits")
        });
        input.skip(searcher.find(input.bytes()).map_or(u64::MAX, |hit| hit.start() as u64))
    }
}

pub(super) fn search<'a>(
    region: &Region<'a>,
    expect: Expect,
    scratch: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    Search { expect, is_lost: false, false_starts: 0 }.run(region, scratch, found)
}

struct Search {
    expect: Expect,
    /// Whether damage has hidden where the next container of a sequence starts.
    is_lost: bool,
    false_starts: u64,
}

impl Search {
    fn run<'a>(
        mut self,
        region: &Region<'a>,
        scratch: &mut Scratch,
        found: &mut Found<'a>,
    ) -> Result<(), Fault> {
        let most_items = found.items.len() + ITEMS_AT_ONCE;
        let mut rest = region.input();
        loop {
            let expect = if self.is_lost { Expect::Containers } else { self.expect };
            rest = match expect {
                Expect::Sequence => rest.skip_zeros(),
                _ => scratch.magics.next(rest),
            };
            if rest.is_empty() || found.is_over_limit(region) {
                return Ok(());
            }
            if found.items.len() >= most_items {
                found.task(region.narrow(rest), 0, |rest, scratch, found| {
                    self.run(rest, scratch, found)
                });
                return Ok(());
            }
            let is_candidate = |format: &&super::EmbeddedFormat| match expect {
                Expect::Sequence => true,
                Expect::Containers => format.is_container && (format.is_likely)(rest),
                Expect::Anything => (format.is_likely)(rest),
            };
            let first_item = found.items.len();
            let end = match embedded_format(rest.bytes()).filter(is_candidate) {
                Some(format) => (format.open)(&region.narrow(rest), expect, scratch, found),
                None if expect == Expect::Sequence => {
                    let (what, found) = ("a bundle or fatbin", Magic::of(rest.bytes()));
                    Err(rest.error(0, ErrorKind::WrongMagic { what, found }).into())
                }
                None => {
                    rest = rest.skip(1);
                    continue;
                }
            };
            let mut end = found.check(region, end).unwrap_or(End::Lost(0));
            // Among other data, only an image shows that the magic was not there by chance.
            let has_image = found.items[first_item..]
                .iter()
                .any(|it| matches!(it, Item::Unit(_) | Item::Task(_)));
            if expect != Expect::Sequence && !has_image {
                let is_damaged =
                    found.items.drain(first_item..).any(|it| matches!(it, Item::Error(_)));
                end = if is_damaged { End::Lost(0) } else { end };
            }
            let (End::At(size) | End::Lost(size)) = end;
            let is_lost = matches!(end, End::Lost(_));
            self.is_lost = is_lost && self.expect == Expect::Sequence;
            self.false_starts += u64::from(is_lost);
            let what = "the count of damaged containers";
            limits::check(self.false_starts, limits::MAX_FALSE_STARTS, what, rest.offset())?;
            rest = rest.skip(size.max(1));
        }
    }
}

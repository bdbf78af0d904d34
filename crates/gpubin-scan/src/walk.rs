use alloc::collections::VecDeque;
use core::fmt;

use crate::containers::{self, Origin};
use crate::found::{Found, Item, Mark, Scratch, Task};
use crate::quota::FileQuota;
use crate::region::{Data, Region};
use crate::{Error, Place, Unit};

/// A lazy walk through files, which yields their images in order.
///
/// An error covers one part of one file, and the walk goes on after it.
pub struct Walk<'a> {
    pub(crate) pending: VecDeque<Item<'a>>,
    pub(crate) numbering: Numbering,
    scratch: Scratch,
}

impl<'a> Walk<'a> {
    /// Walks a file that is already in memory. `name` stands for its path.
    pub fn bytes(name: &str, file: &'a [u8]) -> Self {
        let place = Place::new(name, 0, file.len() as u64, Origin::Named);
        Self::of_file(Region::new(Data::Borrowed(file), place), Origin::Named)
    }

    /// Walks a member that has been taken out of the archive at `path`. As in a walk of the
    /// archive, it is no error if its format is not known, and the limits go by `archive_size`.
    pub fn member(path: &str, archive_size: u64, member: &str, bytes: &'a [u8]) -> Self {
        let place = Place::new(path, 0, archive_size, Origin::Found);
        let archive = Region::new(Data::Borrowed(bytes), place);
        let file = archive.packed_file(member.as_bytes(), archive.input(), bytes.len() as u64);
        Self::of_file(file, Origin::Found)
    }

    fn of_file(file: Region<'a>, origin: Origin) -> Self {
        let mut found = Found::default();
        found.items.push(Item::File(file.place.clone()));
        found.mark(&file, Mark::Start);
        found.task(file, 0, move |file, scratch, found| {
            containers::open_file(file, origin, scratch, found)
        });
        Self::new(found.items)
    }

    pub(crate) fn new(items: impl IntoIterator<Item = Item<'a>>) -> Self {
        let pending = items.into_iter().collect();
        Self { pending, numbering: Numbering::default(), scratch: Scratch::default() }
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = Result<Unit<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.pending.pop_front()? {
                Item::Task(task) if self.numbering.skips(&task) => {}
                Item::Task(task) => {
                    for item in task.run(&mut self.scratch).into_iter().rev() {
                        self.pending.push_front(item);
                    }
                }
                item => {
                    if let Some(result) = self.numbering.number(item) {
                        return Some(result);
                    }
                }
            }
        }
    }
}

impl fmt::Debug for Walk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Walk({} items pending)", self.pending.len())
    }
}

/// Gives images and containers their numbers, and drops the rest of a file that passes a limit.
/// It must see every item, in order, so that the result is the same for any number of threads.
#[derive(Default)]
pub(crate) struct Numbering {
    images: u64,
    containers: u64,
    /// `None` once the file has been refused.
    quota: Option<FileQuota>,
    /// Whether marks are handed out too, as units without images.
    pub(crate) gives_marks: bool,
}

impl Numbering {
    /// Whether `task`, which follows all items so far, is a part of a file that was refused.
    pub(crate) fn skips(&self, task: &Task<'_>) -> bool {
        self.quota.is_none() && !task.is_file
    }

    pub(crate) fn number<'a>(&mut self, item: Item<'a>) -> Option<Result<Unit<'a>, Error>> {
        let is_within_limits = match &item {
            Item::File(place) => {
                self.quota = Some(FileQuota::new(place.clone()));
                Ok(())
            }
            Item::Cost(cost) => self.quota.as_mut()?.expand(*cost),
            Item::Unit(unit) => self.quota.as_mut()?.add_targets(&unit.images),
            _ => self.quota.as_ref().and(Some(Ok(())))?,
        };
        if let Err(error) = is_within_limits {
            self.quota = None;
            return Some(Err(error));
        }
        match item {
            Item::File(_) => (self.images, self.containers) = (0, 0),
            Item::Cost(_) => {}
            Item::Mark(place, mark) => {
                return self.gives_marks.then(|| Ok(Unit::mark(place, mark)));
            }
            Item::Container => self.containers += 1,
            Item::Error(error) => return Some(Err(error)),
            Item::Unit(mut unit) => {
                unit.expansion = self.quota.as_ref()?.expansion;
                for image in &mut unit.images {
                    image.id = self.images;
                    image.container = image.container.and(self.containers.checked_sub(1));
                    self.images += 1;
                }
                return Some(Ok(unit));
            }
            Item::Task(_) => unreachable!("a task is run before anything after it is numbered"),
        }
        None
    }
}

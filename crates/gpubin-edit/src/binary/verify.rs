//! Reads an edited binary as any other, and compares it with what was meant.

use std::fmt::{self, Display};

use elf_sections::Elf;
use gpubin_bytes::Buffer;
use gpubin_scan::{Image, Unit};

use super::{Binary, Edited, Outcome, host};
use crate::job::{Context, Fate};
use crate::{Change, Error, MemberSize, Report, threads};

/// An image of the input that stays, and its unit.
type Original<'o, 'a> = (&'o Unit<'a>, &'o Image);

impl<'a> Edited<'a> {
    /// Checks `output`, and counts its images.
    pub(crate) fn verify(&self, context: Context<'_>, output: &[u8]) -> Result<Report, Error> {
        let (binary, mut report) =
            (&self.binary, Report { notes: self.notes.clone(), ..Report::default() });
        let checked = if !self.is_changed {
            binary.images().for_each(|image| report.count_after(image));
            require(!self.has_images() || output == binary.bytes, &binary.place)
        } else if self.targets.is_empty() || binary.by_offset.len() < binary.units.len() {
            self.compare_walk(context, binary.units.iter(), output, &mut report)
        } else {
            self.compare_sections(context, output, &mut report)
        };
        checked.and_then(|()| self.compare_pointers(output)).map_err(Error::read_back)?;

        let size = Change { before: binary.bytes.len() as u64, after: self.size };
        let changed = binary.member.clone().filter(|_| self.is_changed);
        report.members.extend(changed.map(|name| MemberSize { name, size }));
        Ok(report)
    }

    /// Walks only the sections that were rewritten. Searching the others takes as long as copying
    /// them, and their images must be where they were.
    fn compare_sections(
        &self,
        context: Context<'_>,
        output: &[u8],
        report: &mut Report,
    ) -> Result<(), Error> {
        let (old, new) = (Elf::parse(self.binary.bytes)?, Elf::parse(output)?);
        for section in old.sections().skip(1) {
            let (old, new) = (section.data()?, new.section(section.index())?.data()?);
            let units = self.binary.units_in(old);
            if self.targets.iter().any(|(index, _)| *index == section.index()) {
                self.compare_walk(context, units.into_iter(), new.bytes(), report)?;
                continue;
            }
            threads::map(&units, context.threads, |unit, (): &mut ()| {
                let stored = unit.stored();
                let is_same =
                    new.skip(stored.offset() - old.offset()).bytes().starts_with(stored.bytes());
                require(is_same, describe(&unit.images()[0]))
            })?;
            units.iter().flat_map(|unit| unit.images()).for_each(|image| report.count_after(image));
        }
        Ok(())
    }

    /// Checks that `output` holds what stays of `units`, and no more.
    fn compare_walk<'u>(
        &self,
        context: Context<'_>,
        units: impl Iterator<Item = &'u Unit<'a>>,
        output: &[u8],
        report: &mut Report,
    ) -> Result<(), Error>
    where
        'a: 'u,
    {
        let originals: Vec<Original<'_, 'a>> = units
            .flat_map(|unit| unit.images().iter().map(move |image| (unit, image)))
            .filter(|(_, image)| self.fates[image.id as usize] != Fate::Drop)
            .collect();
        if output.is_empty() && originals.is_empty() {
            return Ok(());
        }
        let found = Binary::survey(context, self.binary.member.as_deref(), output)?;
        require(found.images().count() == originals.len(), "the number of images")?;
        let largest = found.units.iter().filter(|unit| unit.is_compressed()).map(Unit::size).max();
        let threads = threads::within_budget(context.threads, largest.unwrap_or(0));
        threads::map(&found.units, threads, |unit, buffers: &mut [Buffer; 2]| {
            let originals = &originals[unit.images()[0].id as usize..][..unit.images().len()];
            require(self.is_same(unit, originals, buffers)?, describe(originals[0].1))
        })?;
        found.images().for_each(|image| report.count_after(image));
        Ok(())
    }

    fn is_same(
        &self,
        unit: &Unit<'_>,
        originals: &[Original<'_, 'a>],
        [new_buffer, old_buffer]: &mut [Buffer; 2],
    ) -> Result<bool, Error> {
        let proof = |image: &Image| match self.outcomes[image.id as usize] {
            Outcome::Done(proof) => proof,
            Outcome::Left(_) => None,
        };
        let is_alike = |(new, (_, old)): (&Image, &Original<'_, 'a>)| {
            new.format == old.format && (new.target == old.target || old.container.is_none())
        };
        if !unit.images().iter().zip(originals).all(is_alike) {
            return Ok(false);
        }
        // What was copied need not be inflated.
        let first = originals[0].0;
        if originals.iter().all(|(_, image)| proof(image).is_none())
            && first.images().len() == originals.len()
            && first.stored().bytes() == unit.stored().bytes()
        {
            return Ok(true);
        }

        let mut codes = unit.load(new_buffer)?;
        for from_one_unit in originals.chunk_by(|one, other| std::ptr::eq(one.0, other.0)) {
            let mut unproven = from_one_unit[0].0.clone();
            let ids = from_one_unit[0].1.id..=from_one_unit[from_one_unit.len() - 1].1.id;
            unproven.retain(|it| {
                ids.contains(&it.id)
                    && self.fates[it.id as usize] != Fate::Drop
                    && proof(it).is_none()
            });
            let mut old_codes = unproven.load(old_buffer)?;
            for ((_, image), code) in from_one_unit.iter().zip(&mut codes) {
                let is_same = match proof(image) {
                    Some(proof) => proof.holds_for(&code)?,
                    None => old_codes.next().is_some_and(|old| old.bytes() == code.bytes()),
                };
                if !is_same {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn compare_pointers(&self, output: &[u8]) -> Result<(), Error> {
        if self.targets.is_empty() {
            return Ok(());
        }
        let splice = host::open(Elf::parse(output)?)?;
        let mut sections = self.targets.iter();
        sections.try_for_each(|(index, targets)| {
            require(splice.targets(*index)? == *targets, "a pointer to a container")
        })
    }
}

fn describe(image: &Image) -> impl Display {
    fmt::from_fn(|f| write!(f, "{}: image {}", image.place, image.id))
}

fn require(is_same: bool, what: impl Display) -> Result<(), Error> {
    if is_same { Ok(()) } else { Err(Error::unsupported(format_args!("{what} differs"))) }
}

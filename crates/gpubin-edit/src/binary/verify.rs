//! Reads an edited binary as any other, and compares it with what was meant.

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
        let mut report = Report { notes: self.notes.clone(), ..Report::default() };
        if !self.is_changed {
            if self.has_images() && output != self.binary.bytes {
                return Err(Error::read_back(format_args!("{} differs", self.binary.place)));
            }
            self.binary.images().for_each(|image| report.count_after(image));
            return Ok(report);
        }
        let member = self.binary.member.as_deref();
        let found = Binary::survey(context, member, output).map_err(Error::read_back)?;
        self.compare_images(context, &found)?;
        self.compare_pointers(output)?;

        found.images().for_each(|image| report.count_after(image));
        let size = Change { before: self.binary.bytes.len() as u64, after: self.size };
        report.members.extend(member.map(|name| MemberSize { name: name.into(), size }));
        Ok(report)
    }

    fn compare_images(&self, context: Context<'_>, found: &Binary<'_>) -> Result<(), Error> {
        let units = self.binary.units.iter();
        let originals: Vec<Original<'_, 'a>> = units
            .flat_map(|unit| unit.images().iter().map(move |image| (unit, image)))
            .filter(|(_, image)| self.fates[image.id as usize] != Fate::Drop)
            .collect();
        let count = found.images().count();
        if count != originals.len() {
            return Err(Error::read_back(format_args!(
                "it has {count} images, not {}",
                originals.len()
            )));
        }
        let largest = found.units.iter().filter(|unit| unit.is_compressed()).map(Unit::size).max();
        let threads = threads::within_budget(context.threads, largest.unwrap_or(0));
        threads::map(&found.units, threads, |unit, buffers: &mut [Buffer; 2]| {
            let originals = &originals[unit.images()[0].id as usize..][..unit.images().len()];
            match self.is_same(unit, originals, buffers).map_err(Error::read_back)? {
                true => Ok(()),
                false => Err(Error::read_back(format_args!(
                    "{}: image {} differs",
                    originals[0].1.place, originals[0].1.id
                ))),
            }
        })?;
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
        let describe = |image: &Image| (image.format, image.place.section.clone());
        let is_alike = |(new, (_, old)): (&Image, &Original<'_, 'a>)| {
            describe(new) == describe(old) && (new.target == old.target || old.container.is_none())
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
        let splice = Elf::parse(output)
            .map_err(Error::from)
            .and_then(host::open)
            .map_err(Error::read_back)?;
        for (section, targets) in &self.targets {
            if splice.targets(*section).map_err(Error::read_back)? != *targets {
                return Err(Error::read_back(format_args!(
                    "{}: a pointer misses its container",
                    self.binary.place
                )));
            }
        }
        Ok(())
    }
}

//! Wheels and other zip archives, one member at a time.

mod deflate;
mod record;
mod zip;

use std::ops::RangeInclusive;

use gpubin_bytes::{Buffer, Input, Pieces, crc32};
use gpubin_scan::{HEAD_SIZE, is_recognised};
use rawzip::CompressionMethod;

use self::zip::{Archive, Contents, Member, Written, damaged};
use crate::job::{Context, Expansion};
use crate::output::Sink;
use crate::run::{Draft, Progress};
use crate::{Error, Note, threads};

/// A smaller member is not worth a thread, and a larger one is not held beside another.
const INFLATED_AHEAD: RangeInclusive<u64> = 1 << 20..=256 << 20;

pub(crate) fn is_wheel(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

pub(crate) fn rewrite(
    context: Context<'_>,
    input: &[u8],
    progress: &mut Progress,
    sink: &mut dyn Sink,
) -> Result<(), Error> {
    let archive = Archive::parse(input)?;
    let mut wheel = Wheel { context, sink, len: 0, updates: Default::default() };
    let mut written = vec![Written::default(); archive.members.len()];
    // `RECORD` comes last, as it should, because it needs the hashes of all others.
    let (records, mut others): (Vec<_>, Vec<_>) = archive
        .members
        .iter()
        .zip(&mut written)
        .partition(|(member, _)| record::is_record(&member.name));
    let (members, expansion): (Vec<_>, _) =
        (others.iter().map(|it| it.0).collect(), progress.expansion.clone());
    threads::with_lookahead(
        &members,
        |member| context.threads > 1 && INFLATED_AHEAD.contains(&member.size),
        |member| open(member, context, &expansion),
        |index, opened| {
            let (member, written) = &mut others[index];
            let result = opened.and_then(|opened| wheel.add_member(member, opened, progress));
            **written = result.map_err(|error| at_member(error, context, member))?;
            Ok(())
        },
    )?;
    progress.conclude(context)?;
    for (member, written) in records {
        *written = wheel.add_record(member).map_err(|error| at_member(error, context, member))?;
    }
    wheel.append(&archive.directory(&written, wheel.len)?.into())?;

    if context.job.is_shrinking() && wheel.len > input.len() as u64 {
        return Err(Error::unsupported(
            "the wheel would grow, as there is next to nothing to drop",
        ));
    }
    let signatures = archive.members.iter().filter(|member| record::is_signature(&member.name));
    for signature in signatures.filter(|_| !wheel.updates.is_empty()) {
        let place = context.place(Some(&signature.name));
        progress.report.notes.push(Note::new(place, "the signature no longer fits RECORD"));
    }
    progress.report.size.after = wheel.len;
    drop(wheel);
    verify(context, &archive, &written, (*sink.read_back()?).as_ref())
}

/// An error of the output is none of the member's.
fn at_member(error: Error, context: Context<'_>, member: &Member<'_>) -> Error {
    match error.kind() {
        crate::ErrorKind::Io(_) => error,
        _ => error.at(context.place(Some(&member.name))),
    }
}

/// The archive that is being written.
struct Wheel<'w> {
    context: Context<'w>,
    sink: &'w mut dyn Sink,
    len: u64,
    updates: record::Updates,
}

impl Wheel<'_> {
    fn append(&mut self, pieces: &Pieces<'_>) -> Result<(), Error> {
        self.len += pieces.len();
        Ok(self.sink.append(pieces)?)
    }

    fn copy(&mut self, member: &Member<'_>) -> Result<Written, Error> {
        let offset = self.len;
        self.append(&member.span.bytes().into())?;
        Ok(Written { offset, contents: None })
    }

    fn add_member(
        &mut self,
        member: &Member<'_>,
        opened: Option<Buffer>,
        progress: &mut Progress,
    ) -> Result<Written, Error> {
        let edited = opened.map(|buffer| self.edit(member, &buffer, progress)).transpose()?;
        let Some(edited) = edited.flatten() else { return self.copy(member) };
        let (contents, stored) = self.encode(member, &edited.bytes)?;
        if self.context.job.is_shrinking() && contents.stored_size > member.stored.len() {
            let place = self.context.place(Some(&member.name));
            progress.report.merge(edited.if_unused);
            progress
                .report
                .notes
                .push(Note::new(place, "left as it is: deflated again, it would grow"));
            return self.copy(member);
        }
        progress.report.merge(edited.report);
        self.updates.add(&member.name, &edited.bytes);
        self.put(member, contents, stored)
    }

    /// A member's new bytes, checked, or `None` if it stays as it is.
    fn edit(
        &self,
        member: &Member<'_>,
        opened: &Buffer,
        progress: &mut Progress,
    ) -> Result<Option<EditedMember>, Error> {
        let original = member.payload()?.as_raw().unwrap_or(Input::from(opened).take(member.size));
        let original = original.bytes();
        let draft = Draft::new(self.context, Some(&member.name), original, progress)?;
        if !draft.is_changed() {
            progress.report.merge(draft.unused());
            return Ok(None);
        }
        let bytes = draft.pieces.to_vec();
        let report = draft.verify(self.context, &bytes)?;
        Ok(Some(EditedMember { bytes, report, if_unused: draft.unused() }))
    }

    fn add_record(&mut self, member: &Member<'_>) -> Result<Written, Error> {
        if self.updates.is_empty() {
            return self.copy(member);
        }
        let updated = self.updates.apply(unpack(member, &mut Buffer::new())?);
        let (contents, stored) = self.encode(member, &updated)?;
        self.put(member, contents, stored)
    }

    fn encode<'b>(
        &self,
        member: &Member<'_>,
        bytes: &'b [u8],
    ) -> Result<(Contents, Pieces<'b>), Error> {
        let is_deflated = member.method != CompressionMethod::STORE;
        let mut stored = Pieces::from(bytes);
        for level in deflate::LEVELS.into_iter().filter(|_| is_deflated) {
            stored = deflate::deflate(bytes, level, self.context.threads)?;
            if stored.len() <= member.stored.len() || !self.context.job.is_shrinking() {
                break;
            }
        }
        let (size, stored_size) = (bytes.len() as u64, stored.len());
        Ok((Contents { is_deflated, checksum: crc32(bytes), size, stored_size }, stored))
    }

    fn put(
        &mut self,
        member: &Member<'_>,
        contents: Contents,
        stored: Pieces<'_>,
    ) -> Result<Written, Error> {
        let offset = self.len;
        self.append(&member.with(contents, stored)?)?;
        Ok(Written { offset, contents: Some(contents) })
    }
}

struct EditedMember {
    bytes: Vec<u8>,
    report: crate::Report,
    if_unused: crate::Report,
}

/// Checks a member, and gives the buffer that it was inflated into, unless it holds no GPU code.
fn open(
    member: &Member<'_>,
    context: Context<'_>,
    expansion: &Expansion,
) -> Result<Option<Buffer>, Error> {
    let mut buffer = Buffer::new();
    // Most members are headers and scripts, and are never inflated past their start.
    if member.size == 0 || !is_recognised(member.payload()?.prefix(HEAD_SIZE, &mut buffer)?.bytes())
    {
        return Ok(None);
    }
    expansion.add(context, member.size)?;
    unpack(member, &mut buffer)?;
    Ok(Some(buffer))
}

fn unpack<'b>(member: &Member<'b>, buffer: &'b mut Buffer) -> Result<&'b [u8], Error> {
    let bytes = member.payload()?.bytes(buffer)?.bytes();
    if crc32(bytes) == member.checksum {
        Ok(bytes)
    } else {
        Err(damaged("the member's CRC-32 is wrong"))
    }
}

/// A changed member was checked before it was deflated, so now its CRC-32 stands for it.
fn verify(
    context: Context<'_>,
    input: &Archive<'_>,
    written: &[Written],
    output: &[u8],
) -> Result<(), Error> {
    let output = Archive::parse(output).map_err(Error::read_back)?;
    if output.members.len() != input.members.len() {
        return Err(Error::read_back("the number of members differs"));
    }
    let members: Vec<_> = output.members.iter().zip(&input.members).zip(written).collect();
    let largest = written.iter().filter_map(|it| Some(it.contents?.size)).max().unwrap_or(0);
    let threads = threads::within_budget(context.threads, largest);
    threads::map(&members, threads, |((new, old), written), buffer: &mut Buffer| {
        let is_right = match written.contents {
            None => (new.checksum, new.stored.bytes()) == (old.checksum, old.stored.bytes()),
            Some(contents) => new.checksum == contents.checksum && unpack(new, buffer).is_ok(),
        };
        if is_right { Ok(()) } else { Err(Error::read_back(format_args!("{} differs", old.name))) }
    })?;
    Ok(())
}

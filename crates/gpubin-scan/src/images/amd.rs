//! AMDGPU code objects.

use alloc::format;
use alloc::string::{String, ToString};

use elf_sections::Header;
use gpubin_bytes::msgpack::{self, Token};
use gpubin_bytes::{Input, limits};
use hsaco::{Argument, CodeObject, Descriptor, KernelMetadata, Processor};

use super::{Reader, Visit, sections};
use crate::error::Fault;
use crate::found::Leaf;
use crate::occupancy::{Demand, amd};
use crate::region::text;
use crate::{Details, Format, Kernel, Value, Vendor};

pub(super) const CODE_OBJECT: Reader = Reader {
    identify: |input| {
        let object = CodeObject::parse(input)?;
        let unknown = || format!("unknown-{:#04x}", object.machine());
        Ok((leaf(object.target()?.map_or_else(unknown, |it| it.to_string())), object.size()?))
    },
    identify_start: |start| {
        Some(leaf(CodeObject::target_in_header(&Header::parse(start).ok()?)?.to_string()))
    },
    kernels,
    details,
};

fn leaf(target: String) -> Leaf {
    Leaf::bare(Some(Vendor::Amd), Format::Hsaco, Some(target))
}

fn kernels<'a>(input: Input<'a>, visit: Visit<'_, 'a>) -> Result<(), Fault> {
    let object = CodeObject::parse(input)?;
    let processor = object.target()?.and_then(|target| target.processor());
    for native in &object.kernels()? {
        let metadata = native.metadata();
        let kernel = Kernel {
            name: metadata.name,
            code: native.code().map(Input::bytes),
            code_size: native.code_size(),
            registers: metadata.vgpr_count,
            scalar_registers: metadata.sgpr_count,
            accum_registers: metadata.agpr_count,
            shared_bytes: metadata.group_segment_fixed_size,
            scratch_bytes: metadata.private_segment_fixed_size,
            spills: metadata.vgpr_spill_count,
            scalar_spills: metadata.sgpr_spill_count,
            param_bytes: metadata.kernarg_segment_size,
            demand: processor.and_then(|it| amd::Demand::of(native, it)).map(Demand::Amd),
            ..Kernel::default()
        };
        visit(kernel.with_block_size(None), &|| {
            let arguments = metadata.arguments().map(|it| it.map(|it| argument_details(&it)));
            Ok(Details::default()
                .with("address", native.addresses().map(|it| Value::Hex(it.start)))
                .with("arguments", Value::try_list(arguments)?)
                .with("metadata", metadata_details(metadata)?)
                .with(
                    "descriptor",
                    native.descriptor().map(|it| descriptor_details(it, processor)),
                ))
        });
    }
    Ok(())
}

fn details(input: Input<'_>) -> Result<Details, Fault> {
    let object = CodeObject::parse(input)?;
    let notes = object.metadata().map(|note| map_without(note?.reader(), b"amdhsa.kernels"));
    Ok(Details::default()
        .with("code_object_version", object.version())
        .with("type", Value::shown(object.elf().header().kind))
        .with("flags", Value::hex(object.elf().header().flags))
        .with("generic_version", Some(object.generic_version()).filter(|&it| it != 0))
        .with("metadata", Value::try_list(notes)?)
        .with("sections", sections(object.elf())?))
}

fn argument_details(it: &Argument<'_>) -> Details {
    Details::default()
        .with("offset", it.offset)
        .with("size", it.size)
        .with("kind", it.kind.word())
        .with("name", it.name)
        .with("type_name", it.type_name)
        .with("address_space", it.address_space.map(|space| space.word()))
        .with("access", it.access.map(|access| access.word()))
        .with("actual_access", it.actual_access.map(|access| access.word()))
        .with("pointee_align", it.pointee_align)
        .with("is_const", it.is_const.then_some(true))
        .with("is_restrict", it.is_restrict.then_some(true))
        .with("is_volatile", it.is_volatile.then_some(true))
        .with("is_pipe", it.is_pipe.then_some(true))
}

/// Every key that the file has, known or not; without MessagePack, the typed fields.
fn metadata_details(it: &KernelMetadata<'_>) -> Result<Details, Fault> {
    if let Some(map) = it.reader() {
        let mut details = map_without(map, b".args")?;
        details.0.retain(|(key, _)| key != "name");
        return Ok(details);
    }
    Ok(Details::default()
        .with("language", it.language)
        .with("kernarg_segment_align", it.kernarg_segment_align)
        .with("max_flat_workgroup_size", it.max_flat_workgroup_size)
        .with("reqd_workgroup_size", it.reqd_workgroup_size.map(Value::list))
        .with("uses_dynamic_stack", it.uses_dynamic_stack)
        .with("wavefront_size", it.wavefront_size))
}

fn descriptor_details(descriptor: Descriptor<'_>, processor: Option<Processor>) -> Details {
    let common = |entry: i64, rsrc1: u32, rsrc2: u32| {
        Details::default()
            .with("entry_offset", entry)
            .with("rsrc1", Value::hex(rsrc1))
            .with("rsrc2", Value::hex(rsrc2))
    };
    match descriptor {
        Descriptor::V2(it) => {
            let entry = it.kernel_code_entry_byte_offset.get();
            common(entry, it.compute_pgm_rsrc1.get(), it.compute_pgm_rsrc2.get())
                .with("properties", Value::hex(it.kernel_code_properties.get()))
                .with("gds_bytes", it.gds_segment_byte_size.get())
        }
        Descriptor::Current(it) => {
            let (entry, preloaded) =
                (it.kernel_code_entry_byte_offset.get(), it.preloaded_dwords());
            common(entry, it.compute_pgm_rsrc1.get(), it.compute_pgm_rsrc2.get())
                .with("rsrc3", Value::hex(it.compute_pgm_rsrc3.get()))
                .with("properties", Value::hex(it.kernel_code_properties.get()))
                .with("enabled", Value::list(it.properties().iter_names().map(|(name, _)| name)))
                .with("allocated_vgprs", processor.map(|own| it.allocated_vgprs(own)))
                .with("allocated_sgprs", processor.and_then(|own| it.allocated_sgprs(own)))
                .with("accum_offset", processor.and_then(|own| it.accum_offset(own)))
                .with("user_sgprs", processor.map(|own| it.user_sgpr_count(own)))
                .with("preloaded_dwords", Value::list(preloaded))
        }
    }
}

fn map_without(mut reader: msgpack::Reader<'_>, left_out: &[u8]) -> Result<Details, Fault> {
    let pairs = reader.map("metadata")?;
    map(&mut reader, pairs, left_out, 0)
}

fn map(
    reader: &mut msgpack::Reader<'_>,
    pairs: u32,
    left_out: &[u8],
    depth: u64,
) -> Result<Details, Fault> {
    let mut details = Details::default();
    for _ in 0..pairs {
        match reader.str("metadata key")? {
            key if key == left_out => reader.skip()?,
            key => {
                let key = text(key.strip_prefix(b".").unwrap_or(key));
                details.0.push((key.into(), value(reader, depth + 1)?));
            }
        }
    }
    Ok(details)
}

fn value(reader: &mut msgpack::Reader<'_>, depth: u64) -> Result<Value, Fault> {
    limits::check(depth, limits::MAX_METADATA_DEPTH, "metadata depth", reader.offset())?;
    Ok(match reader.token()? {
        Token::Nil => Value::Null,
        Token::Bool(value) => value.into(),
        Token::Unsigned(value) => value.into(),
        Token::Negative(value) => value.into(),
        Token::Float(value) => Value::Float(value),
        Token::Str(bytes) => bytes.into(),
        Token::Binary(bytes) => Value::shown(bytes.escape_ascii()),
        Token::Array(len) => Value::try_list((0..len).map(|_| value(reader, depth + 1)))?,
        Token::Map(pairs) => map(reader, pairs, b"", depth)?.into(),
    })
}

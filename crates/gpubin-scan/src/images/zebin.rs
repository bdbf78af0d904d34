//! Intel's zebins.

use alloc::borrow::Cow;
use alloc::string::ToString;
use alloc::vec::Vec;

use gpubin_bytes::Input;
use zebin::{Argument, Device, Node, Zebin};

use super::{Reader, Visit, sections};
use crate::error::Fault;
use crate::found::Leaf;
use crate::quota::ShownNames;
use crate::{Details, Format, Kernel, Value, Vendor};

/// From Ponte Vecchio's core on, a register has 64 bytes and not 32.
const FIRST_WIDE_CORE: u32 = 0xc08;

pub(super) const ZEBIN: Reader = Reader {
    identify: |input| {
        let zebin = Zebin::parse(input)?;
        let target = zebin.device()?.map(|device| device.to_string());
        Ok((Leaf::bare(Some(Vendor::Intel), Format::Zebin, target), zebin.size()?))
    },
    identify_start: |_| None,
    kernels,
    details,
};

fn kernels<'a>(input: Input<'a>, visit: Visit<'_, 'a>) -> Result<(), Fault> {
    let zebin = Zebin::parse(input)?;
    let core = zebin.device()?.and_then(Device::core);
    let register_bytes = if core.is_none_or(|core| core >= FIRST_WIDE_CORE) { 64 } else { 32 };
    let untyped = core::cell::LazyCell::new(|| execution_environments(&zebin));
    for native in &zebin.kernels()? {
        let spills = native.spill_bytes().map(|bytes| bytes.div_ceil(register_bytes));
        let kernel = Kernel {
            name: native.name,
            code: Some(native.code.bytes()),
            code_size: Some(native.code.len()),
            registers: native.grf_count(),
            shared_bytes: Some(native.slm_bytes().into()),
            scratch_bytes: Some(native.scratch_bytes().saturating_add(native.private_bytes())),
            spills: spills.and_then(|count| count.try_into().ok()),
            param_bytes: Some(native.argument_bytes()),
            ..Kernel::default()
        };
        visit(kernel, &|| {
            let environments = untyped.as_ref().map_err(Fault::clone)?;
            Ok(Details::default()
                .with("simd_width", native.simd_width())
                .with("barriers", native.barrier_count())
                .with("required_group_size", native.required_group_size().map(Value::list))
                .with("private_bytes", native.private_bytes())
                .with("spill_bytes", native.spill_bytes())
                .with("arguments", Value::list(native.arguments().iter().map(argument_details)))
                .with("execution_env", environments.get(&*native.info.name).cloned()))
        });
    }
    Ok(())
}

/// Each kernel's `execution_env` with every key that the file has, known or not.
fn execution_environments(
    zebin: &Zebin<'_>,
) -> Result<alloc::collections::BTreeMap<alloc::string::String, Value>, Fault> {
    let document = Node::parse(zebin.info_text()?)?;
    let Some(Node::List(kernels)) = document.get("kernels") else { return Ok(Default::default()) };
    let environment = |kernel: &Node<'_>| match kernel.get("name")? {
        Node::Scalar(name, _) => Some((name.to_string(), value(kernel.get("execution_env")?))),
        _ => None,
    };
    Ok(kernels.iter().filter_map(environment).collect())
}

fn value(node: &Node<'_>) -> Value {
    match node {
        Node::Scalar(text, _) => {
            let typed = text.parse().map(Value::Unsigned).or(text.parse().map(Value::Bool));
            typed.unwrap_or_else(|_| Value::shown(text))
        }
        Node::List(items) => Value::list(items.iter().map(value)),
        Node::Map(pairs) => {
            let pairs = pairs.iter().map(|(key, node)| (Cow::Owned(key.to_string()), value(node)));
            Details(pairs.collect()).into()
        }
    }
}

fn argument_details(it: &Argument<'_>) -> Details {
    Details::default()
        .with("ordinal", it.index)
        .with("offset", it.offset)
        .with("size", it.size)
        .with("kind", it.kind)
        .with("name", it.name)
        .with("type_name", it.type_name)
        .with("address_space", it.address_qualifier)
        .with("access", it.access_qualifier)
        .with("qualifiers", it.type_qualifiers)
}

fn details(input: Input<'_>) -> Result<Details, Fault> {
    let zebin = Zebin::parse(input)?;
    let (notes, symbols) = (zebin.notes()?, zebin.symbols()?);
    let names = ShownNames::of(input);
    let symbols = symbols.iter().skip(1).map(|symbol| {
        let details = Details::default()
            .with("name", names.text(symbol.name()?)?)
            .with("size", symbol.size());
        Ok::<_, Fault>(details.with("type", Value::shown(symbol.kind())))
    });
    let mut relocations = Vec::new();
    zebin.for_each_relocation(|it| relocations.push(it))?;
    let relocations = relocations.into_iter().map(|it| {
        let details = Details::default().with("offset", Value::hex(it.offset));
        let details = details
            .with("type", Value::shown(it.kind))
            .with("section", names.text(it.section.name()?)?);
        Ok::<_, Fault>(details.with("symbol", names.text(it.symbol.name()?)?))
    });
    Ok(Details::default()
        .with("ip_version", notes.version.map(Value::shown))
        .with("product_family", notes.family)
        .with("core", notes.core)
        .with("ze_info_version", notes.info_version)
        .with("address_bits", zebin.pointer_bits())
        .with("build_options", zebin.build_options()?.map(Input::bytes))
        .with("symbols", Value::try_list(symbols)?)
        .with("relocations", Value::try_list(relocations)?)
        .with("sections", sections(zebin.elf())?))
}

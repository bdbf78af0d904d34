//! `.amdhsa_kernel`: the keys that make a kernel descriptor.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use elf_sections::SymbolType;
use gfx_target::Processor;
use hsaco::write::{RelocationKind, Visibility};

use super::Target;
use super::data::Field;
use super::diagnostic::{Fault, Result, did_you_mean};
use super::line::{Line, Lines};
use super::operation::{Operator, extra_sgprs, has_architected_scratch};
use super::run::Run;
use super::source::Site;
use super::symbols::{Meaning, Node, Position, Value};

const SIZE: usize = 64;
const ENTRY_OFFSET: usize = 16;

/// Where the words of a descriptor start, in bits.
const RSRC3: u32 = 44 * 8;
const RSRC1: u32 = 48 * 8;
const RSRC2: u32 = 52 * 8;
const PROPERTIES: u32 = 56 * 8;
const PRELOAD: u32 = 58 * 8;
/// The place of a key that only goes into the working out of other fields.
const DERIVED: u32 = u32::MAX;

/// A name without `.amdhsa_`, its first bit, its width, and the processors that have it.
struct Key(&'static str, u32, u32, fn(Processor) -> bool);

fn all(_: Processor) -> bool {
    true
}

fn since<const MAJOR: u8>(it: Processor) -> bool {
    it.version().major >= MAJOR
}

fn before<const MAJOR: u8>(it: Processor) -> bool {
    it.version().major < MAJOR
}

fn is_gfx125(it: Processor) -> bool {
    (it.version().major, it.version().minor) == (12, 5)
}

fn sets_up_scratch(it: Processor) -> bool {
    !has_architected_scratch(it)
}

fn preloads(it: Processor) -> bool {
    it.has_unified_agprs() || is_gfx125(it)
}

#[rustfmt::skip]
const KEYS: &[Key] = &[
    Key("group_segment_fixed_size",   0,  32, all),
    Key("private_segment_fixed_size", 32, 32, all),
    Key("kernarg_size",               64, 32, all),

    Key("next_free_vgpr",       DERIVED, 32, all),
    Key("next_free_sgpr",       DERIVED, 32, all),
    Key("accum_offset",         DERIVED, 32, Processor::has_unified_agprs),
    Key("reserve_vcc",          DERIVED, 1,  all),
    Key("reserve_flat_scratch", DERIVED, 1,  |it| since::<7>(it) && sets_up_scratch(it)),
    Key("reserve_xnack_mask",   DERIVED, 1,  since::<8>),
    Key("user_sgpr_count",      DERIVED, 6,  all),

    Key("shared_vgpr_count",   RSRC3,      4, |it| since::<10>(it) && before::<12>(it)),
    Key("inst_pref_size",      RSRC3 + 4,  6, |it| it.version().major == 11),
    Key("inst_pref_size",      RSRC3 + 4,  8, since::<12>),
    Key("named_barrier_count", RSRC3 + 14, 3, is_gfx125),
    Key("tg_split",            RSRC3 + 16, 1, Processor::has_unified_agprs),

    Key("float_round_mode_32",      RSRC1 + 12, 2, all),
    Key("float_round_mode_16_64",   RSRC1 + 14, 2, all),
    Key("float_denorm_mode_32",     RSRC1 + 16, 2, all),
    Key("float_denorm_mode_16_64",  RSRC1 + 18, 2, all),
    Key("dx10_clamp",               RSRC1 + 21, 1, before::<12>),
    Key("round_robin_scheduling",   RSRC1 + 21, 1, since::<12>),
    Key("ieee_mode",                RSRC1 + 23, 1, before::<12>),
    Key("fp16_overflow",            RSRC1 + 26, 1, since::<9>),
    Key("workgroup_processor_mode", RSRC1 + 29, 1, |it| since::<10>(it) && !is_gfx125(it)),
    Key("memory_ordered",           RSRC1 + 30, 1, since::<10>),
    Key("forward_progress",         RSRC1 + 31, 1, since::<10>),

    Key("system_sgpr_private_segment_wavefront_offset", RSRC2, 1, sets_up_scratch),
    Key("enable_private_segment",       RSRC2,      1, has_architected_scratch),
    Key("system_sgpr_workgroup_id_x",   RSRC2 + 7,  1, all),
    Key("system_sgpr_workgroup_id_y",   RSRC2 + 8,  1, all),
    Key("system_sgpr_workgroup_id_z",   RSRC2 + 9,  1, all),
    Key("system_sgpr_workgroup_info",   RSRC2 + 10, 1, all),
    Key("system_vgpr_workitem_id",      RSRC2 + 11, 2, all),
    Key("exception_fp_ieee_invalid_op", RSRC2 + 24, 1, all),
    Key("exception_fp_denorm_src",      RSRC2 + 25, 1, all),
    Key("exception_fp_ieee_div_zero",   RSRC2 + 26, 1, all),
    Key("exception_fp_ieee_overflow",   RSRC2 + 27, 1, all),
    Key("exception_fp_ieee_underflow",  RSRC2 + 28, 1, all),
    Key("exception_fp_ieee_inexact",    RSRC2 + 29, 1, all),
    Key("exception_int_div_zero",       RSRC2 + 30, 1, all),

    Key("user_sgpr_private_segment_buffer", PROPERTIES,      1, sets_up_scratch),
    Key("user_sgpr_dispatch_ptr",           PROPERTIES + 1,  1, all),
    Key("user_sgpr_queue_ptr",              PROPERTIES + 2,  1, all),
    Key("user_sgpr_kernarg_segment_ptr",    PROPERTIES + 3,  1, all),
    Key("user_sgpr_dispatch_id",            PROPERTIES + 4,  1, all),
    Key("user_sgpr_flat_scratch_init",      PROPERTIES + 5,  1, sets_up_scratch),
    Key("user_sgpr_private_segment_size",   PROPERTIES + 6,  1, all),
    Key("wavefront_size32",                 PROPERTIES + 10, 1, since::<10>),
    Key("uses_dynamic_stack",               PROPERTIES + 11, 1, all),
    Key("user_sgpr_kernarg_preload_length", PRELOAD,         7, preloads),
    Key("user_sgpr_kernarg_preload_offset", PRELOAD + 7,     9, preloads),
];

/// The keys that are not 0 unless they are given.
const DEFAULTS: [(&str, i64); 9] = [
    ("reserve_vcc", 1),
    ("reserve_flat_scratch", 1),
    ("float_denorm_mode_16_64", 3),
    ("dx10_clamp", 1),
    ("ieee_mode", 1),
    ("workgroup_processor_mode", 1),
    ("memory_ordered", 1),
    ("forward_progress", 1),
    ("system_sgpr_workgroup_id_x", 1),
];

/// How many registers each of the first bits of the properties asks for.
const USER_SGPRS: [i64; 7] = [4, 2, 2, 2, 2, 2, 1];

/// A descriptor whose values are worked out at the end.
pub(super) struct Descriptor {
    position: Position,
    pub(super) site: Site,
    given: Vec<(&'static Key, Value, Range<usize>)>,
}

impl Run<'_, '_> {
    pub(super) fn kernel(
        &mut self,
        line: &mut Line,
        span: Range<usize>,
        lines: &mut Lines,
    ) -> Result {
        let processor = self.target(&span)?.isa.processor();
        let mut descriptor = Descriptor {
            position: self.sections.position(),
            site: self.frames.keep(span.clone()),
            given: Vec::new(),
        };
        loop {
            let unclosed = || Fault::new(span.clone(), "this has no `.end_amdhsa_kernel`");
            let line = lines.next().ok_or_else(unclosed)?;
            if line.word() == ".end_amdhsa_kernel" {
                break;
            } else if !line.is_done()
                && line.peek(0) != b'#'
                && let Err(fault) = self.key(line, processor, &mut descriptor)
            {
                self.report(self.frames.current, fault);
            }
        }
        let name = line.name()?;
        let code = self.symbols.refer(name);
        let (binding, visibility) =
            (self.symbols.all[code].binding, self.symbols.all[code].visibility);
        if visibility == Visibility::Default {
            self.symbols.all[code].visibility = Visibility::Protected;
        }
        let own_name = format!("{name}.kd");
        self.define(&own_name, Meaning::Label(descriptor.position), span.clone())?;
        let own = self.symbols.named(&own_name);
        (own.binding, own.visibility, own.kind) = (binding, visibility, SymbolType::OBJECT);
        own.size = Some((Value::Known(SIZE as i64), descriptor.site.clone()));

        let entry = self.symbols.late(Node::Symbol(code, Some(RelocationKind::Rel64)));
        let entry = self.symbols.combine(Operator::Add, entry, Value::Known(ENTRY_OFFSET as i64));
        self.defer(Field::Data(8), ENTRY_OFFSET, entry, span.clone())?;
        self.descriptors.push(descriptor);
        self.sections.append(&[0; SIZE], &span)
    }

    fn key(&mut self, mut line: Line, processor: Processor, descriptor: &mut Descriptor) -> Result {
        let (start, word) = (line.at, line.take_word());
        let refuse = |message| Fault::new(start..start + word.len(), message);
        let name = word.strip_prefix(".amdhsa_").unwrap_or("");
        let Some(key) = KEYS.iter().find(|key| key.0 == name && key.3(processor)) else {
            return Err(match KEYS.iter().any(|key| key.0 == name) {
                true => refuse(format!("{processor} has no `{word}`")),
                false => {
                    let names: Vec<_> =
                        KEYS.iter().map(|key| format!(".amdhsa_{}", key.0)).collect();
                    refuse("expected a key of the descriptor, or `.end_amdhsa_kernel`".into())
                        .help(did_you_mean(word, names.iter().map(|it| &**it)))
                }
            });
        };
        if descriptor.given.iter().any(|given| given.0.0 == name) {
            return Err(refuse(format!("`{word}` is given twice")));
        }
        let start = line.at;
        descriptor.given.push((key, self.expression(&mut line)?, line.since(start)));
        line.finish()
    }

    pub(super) fn write_descriptor(&mut self, descriptor: &Descriptor, target: Target) -> Result {
        let mut fields = Fields {
            target,
            given: Vec::new(),
            span: descriptor.site.span.clone(),
            bytes: [0; SIZE],
        };
        for (key, value, span) in &descriptor.given {
            let value = self
                .symbols
                .number(*value)
                .map_err(|why| self.symbols.explain(why, span.clone()))?;
            fields.given.push((key.0, value, span.clone()));
            fields.require(
                key.0,
                (0..1 << key.2).contains(&value),
                &format!("must be from 0 to {}", (1i64 << key.2) - 1),
            )?;
        }
        fields.fill()?;
        let (section, offset) = descriptor.position;
        self.sections.all[section].data[offset as usize..][..SIZE].copy_from_slice(&fields.bytes);
        Ok(())
    }
}

struct Fields {
    target: Target,
    given: Vec<(&'static str, i64, Range<usize>)>,
    span: Range<usize>,
    bytes: [u8; SIZE],
}

impl Fields {
    fn given(&self, name: &str) -> Option<i64> {
        self.given.iter().find(|it| it.0 == name).map(|it| it.1)
    }

    fn value(&self, name: &str) -> i64 {
        let default = DEFAULTS.iter().find(|it| it.0 == name).map(|it| it.1);
        let is_wave32 = name == "wavefront_size32" && !self.target.isa.is_wave64();
        self.given(name).or(default).unwrap_or(is_wave32.into())
    }

    fn require(&self, name: &str, holds: bool, rule: &str) -> Result {
        let span = self.given.iter().find(|it| it.0 == name).map_or(&self.span, |it| &it.2);
        holds
            .then_some(())
            .ok_or_else(|| Fault::new(span.clone(), format!("`.amdhsa_{name}` {rule}")))
    }

    fn required(&self, name: &str) -> Result<i64> {
        self.require(name, self.given(name).is_some(), "is missing").and(Ok(self.value(name)))
    }

    fn put(&mut self, bit: u32, value: i64) {
        let bytes = (value << (bit % 8)).to_le_bytes();
        self.bytes[bit as usize / 8..].iter_mut().zip(bytes).for_each(|(own, byte)| *own |= byte);
    }

    fn fill(&mut self) -> Result {
        let processor = self.target.isa.processor();
        for key in KEYS.iter().filter(|key| key.1 != DERIVED && key.3(processor)) {
            self.put(key.1, self.value(key.0));
        }
        self.vector_registers(processor)?;
        let least = self.user_registers(processor)?;
        self.scalar_registers(processor, least)
    }

    fn vector_registers(&mut self, processor: Processor) -> Result {
        let (count, is_wave32) =
            (self.required("next_free_vgpr")?.max(1), self.value("wavefront_size32") == 1);
        let granule = i64::from(processor.vgpr_granule(is_wave32));
        let blocks = (count - 1) / granule;
        self.require("next_free_vgpr", blocks < 64, &format!("must be at most {}", 64 * granule))?;
        self.put(RSRC1, blocks);
        if processor.has_unified_agprs() {
            let offset = self.required("accum_offset")?;
            self.require(
                "accum_offset",
                (4..=256).contains(&offset) && offset % 4 == 0,
                "must be a multiple of 4 from 4 to 256",
            )?;
            self.require(
                "accum_offset",
                offset < count + 4,
                "must not be past `.amdhsa_next_free_vgpr`",
            )?;
            self.put(RSRC3, offset / 4 - 1);
        }
        let shared = self.value("shared_vgpr_count");
        self.require("shared_vgpr_count", shared == 0 || !is_wave32, "is only for wave64")?;
        self.require("shared_vgpr_count", 2 * shared + blocks < 64, "leaves too few registers")
    }

    fn scalar_registers(&mut self, processor: Processor, least: i64) -> Result {
        let named = self.required("next_free_sgpr")?.max(least);
        let xnack = processor.has_xnack() && self.target.xnack != Some(false);
        let agrees = self.given("reserve_xnack_mask").is_none_or(|it| it == i64::from(xnack));
        self.require(
            "reserve_xnack_mask",
            agrees,
            &format!("must be {} for this target", u8::from(xnack)),
        )?;
        if since::<10>(processor) {
            return Ok(());
        }
        let is_on = |name| self.value(name) == 1;
        let all = named
            + extra_sgprs(processor, is_on("reserve_vcc"), is_on("reserve_flat_scratch"), xnack);
        // A fault of gfx802 and gfx805 makes every kernel take 96.
        let (counted, most, taken) = match processor.name() {
            "gfx802" | "gfx805" => (all, 96, 96),
            _ if before::<8>(processor) => (all, 104, all),
            _ => (named, 102, all),
        };
        self.require(
            "next_free_sgpr",
            counted <= most,
            &format!("must be at most {}", most - (counted - named)),
        )?;
        self.put(RSRC1 + 6, (taken.max(1) - 1) / 8);
        Ok(())
    }

    /// Returns how many SGPRs the kernel must have for its preloaded arguments.
    fn user_registers(&mut self, processor: Processor) -> Result<i64> {
        const LENGTH: &str = "user_sgpr_kernarg_preload_length";
        let (preloaded, most) = (self.value(LENGTH), if is_gfx125(processor) { 32 } else { 16 });
        self.require(LENGTH, preloaded <= most, &format!("must be at most {most}"))?;
        let (end, size) = (
            4 * (preloaded + self.value("user_sgpr_kernarg_preload_offset")),
            self.value("kernarg_size"),
        );
        self.require(
            LENGTH,
            preloaded == 0 || size == 0 || end <= size,
            "reaches past `.amdhsa_kernarg_size`",
        )?;
        let properties = self.bytes[PROPERTIES as usize / 8];
        let implied = preloaded
            + (0..)
                .zip(USER_SGPRS)
                .map(|(bit, count)| i64::from(properties >> bit & 1) * count)
                .sum::<i64>();
        let count = self.given("user_sgpr_count").unwrap_or(implied);
        self.require(
            "user_sgpr_count",
            (implied..2 * most).contains(&count),
            &format!("must be from {implied} to {}", 2 * most - 1),
        )?;
        self.put(RSRC2 + 1, count);
        Ok(if preloaded > 0 { count } else { 0 })
    }
}

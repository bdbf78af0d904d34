//! From the values of keys to the bytes of a descriptor, by LLVM's rules.

use alloc::format;
use alloc::string::String;
use core::fmt::Display;

use gfx_target::Processor;

use super::{DEFAULTS, KEYS, PROPERTIES, RSRC1, RSRC2, RSRC3, SIZE, before, since};
use crate::Isa;

/// How many registers each of the first bits of the properties asks for.
const USER_SGPRS: [i64; 7] = [4, 2, 2, 2, 2, 2, 1];

/// The name of the key that breaks a rule, and a sentence that says so.
type Broken = (&'static str, String);
type Result<T = ()> = core::result::Result<T, Broken>;

/// The descriptor with these keys, and 0 as its entry offset. Each value must fit its key.
pub(crate) fn pack(
    isa: Isa,
    xnack: Option<bool>,
    given: &[(&'static str, i64)],
) -> Result<[u8; SIZE]> {
    let mut fields = Fields { isa, xnack, given, bytes: [0; SIZE] };
    fields.fill()?;
    Ok(fields.bytes)
}

/// How many SGPRs lie above those that a kernel names.
pub(crate) fn extra_sgprs(processor: Processor, vcc: bool, flat_scratch: bool, xnack: bool) -> i64 {
    match processor.version().major {
        ..8 if flat_scratch => 4,
        8..10 if flat_scratch || processor.has_architected_scratch() => 6,
        8..10 if xnack => 4,
        _ => 2 * i64::from(vcc),
    }
}

struct Fields<'a> {
    isa: Isa,
    xnack: Option<bool>,
    given: &'a [(&'static str, i64)],
    bytes: [u8; SIZE],
}

fn require(name: &'static str, holds: bool, rule: impl Display) -> Result {
    if holds { Ok(()) } else { Err((name, format!("`.amdhsa_{name}` {rule}"))) }
}

impl Fields<'_> {
    fn given(&self, name: &str) -> Option<i64> {
        self.given.iter().find(|it| it.0 == name).map(|it| it.1)
    }

    fn value(&self, name: &str) -> i64 {
        let default = DEFAULTS.iter().find(|it| it.0 == name).map(|it| it.1);
        let is_wave32 = name == "wavefront_size32" && !self.isa.is_wave64();
        self.given(name).or(default).unwrap_or(is_wave32.into())
    }

    fn required(&self, name: &'static str) -> Result<i64> {
        require(name, self.given(name).is_some(), "is missing").and(Ok(self.value(name)))
    }

    fn put(&mut self, bit: usize, value: i64) {
        let bytes = (value << (bit % 8)).to_le_bytes();
        self.bytes[bit / 8..].iter_mut().zip(bytes).for_each(|(own, byte)| *own |= byte);
    }

    fn fill(&mut self) -> Result {
        let processor = self.isa.processor();
        for key in KEYS.iter().filter(|key| (key.is_on)(processor)) {
            if let Some(bit) = key.bit {
                self.put(bit, self.value(key.name));
            }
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
        require("next_free_vgpr", blocks < 64, format_args!("must be at most {}", 64 * granule))?;
        self.put(RSRC1, blocks);
        if processor.has_unified_agprs() {
            let offset = self.required("accum_offset")?;
            require(
                "accum_offset",
                (4..=256).contains(&offset) && offset % 4 == 0,
                "must be a multiple of 4 from 4 to 256",
            )?;
            require(
                "accum_offset",
                offset < count + 4,
                "must not be past `.amdhsa_next_free_vgpr`",
            )?;
            self.put(RSRC3, offset / 4 - 1);
        }
        let shared = self.value("shared_vgpr_count");
        require("shared_vgpr_count", shared == 0 || !is_wave32, "is only for wave64")?;
        require("shared_vgpr_count", 2 * shared + blocks < 64, "leaves too few registers")
    }

    fn scalar_registers(&mut self, processor: Processor, least: i64) -> Result {
        let named = self.required("next_free_sgpr")?.max(least);
        let xnack = processor.has_xnack() && self.xnack != Some(false);
        let agrees = self.given("reserve_xnack_mask").is_none_or(|it| it == i64::from(xnack));
        require(
            "reserve_xnack_mask",
            agrees,
            format_args!("must be {} for this target", u8::from(xnack)),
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
        require(
            "next_free_sgpr",
            counted <= most,
            format_args!("must be at most {}", most - (counted - named)),
        )?;
        self.put(RSRC1 + 6, (taken.max(1) - 1) / 8);
        Ok(())
    }

    /// Returns how many SGPRs the kernel must have for its preloaded arguments.
    fn user_registers(&mut self, processor: Processor) -> Result<i64> {
        const LENGTH: &str = "user_sgpr_kernarg_preload_length";
        let (preloaded, most) = (self.value(LENGTH), if processor.is_gfx125() { 32 } else { 16 });
        require(LENGTH, preloaded <= most, format_args!("must be at most {most}"))?;
        let (end, size) = (
            4 * (preloaded + self.value("user_sgpr_kernarg_preload_offset")),
            self.value("kernarg_size"),
        );
        require(
            LENGTH,
            preloaded == 0 || size == 0 || end <= size,
            "reaches past `.amdhsa_kernarg_size`",
        )?;
        let properties = self.bytes[PROPERTIES / 8];
        let implied = preloaded
            + (0..)
                .zip(USER_SGPRS)
                .map(|(bit, count)| i64::from(properties >> bit & 1) * count)
                .sum::<i64>();
        let count = self.given("user_sgpr_count").unwrap_or(implied);
        require(
            "user_sgpr_count",
            (implied..2 * most).contains(&count),
            format_args!("must be from {implied} to {}", 2 * most - 1),
        )?;
        self.put(RSRC2 + 1, count);
        Ok(if preloaded > 0 { count } else { 0 })
    }
}

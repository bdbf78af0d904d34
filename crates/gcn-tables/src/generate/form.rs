//! Turns what the probe saw of one opcode into a row and its form.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::encoding::{Encoding, LAYOUTS, second_opcode};
use super::key::Key;
use super::place::{BARRIER, BRANCH, constants};
use super::{family, traits};
use crate::llvm::Target;
use crate::probe::{Opcode, Operand};

/// The shape of an instruction, with every part spelled as in the tables.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Form {
    pub(super) encoding: Encoding,
    pub(super) variant: &'static str,
    pub(super) suffixed: bool,
    pub(super) dwords: usize,
    pub(super) operands: Vec<String>,
    pub(super) modifiers: Vec<String>,
    /// The bits outside the opcode and the operands, and which of them decoding compares.
    pub(super) fixed: u128,
    pub(super) mask: u128,
    pub(super) class: &'static str,
    pub(super) traits: Vec<&'static str>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Row {
    pub(super) opcode: u32,
    pub(super) mnemonic: String,
    pub(super) form: Form,
}

/// `width` bits from bit `low`.
pub(super) fn run(low: u32, width: u32) -> u128 {
    ((1u128 << width) - 1).checked_shl(low).unwrap_or(0)
}

/// An opcode under study.
pub(super) struct Subject<'a> {
    pub(super) opcode: &'a Opcode,
    pub(super) mnemonic: &'a str,
    pub(super) encoding: Encoding,
    pub(super) major: u8,
    pub(super) target: Target,
}

/// The slots found so far, by their place in the text.
#[derive(Default)]
pub(super) struct Slots {
    pub(super) operands: BTreeMap<usize, String>,
    /// The order is the token before which it prints, whether it is that token, and its rank.
    pub(super) modifiers: BTreeMap<(usize, bool, Key), String>,
    /// The bits that the slots own.
    pub(super) bits: u128,
}

/// Splits a printed mnemonic from its suffix.
pub(crate) fn strip_suffix(printed: &str) -> &str {
    let suffixes = ["_e64_dpp", "_e32", "_e64", "_sdwa", "_dpp"];
    suffixes.iter().find_map(|suffix| printed.strip_suffix(suffix)).unwrap_or(printed)
}

/// One row, or two for the halves of a dual instruction.
pub(super) fn rows(opcode: &Opcode, target: Target) -> Result<Vec<Row>> {
    let word = opcode.bits() as u32;
    let layouts = LAYOUTS[family(target.processor)];
    let layout = layouts.iter().find(|layout| layout.matches(word)).context("no such encoding")?;
    let (encoding, major) = (layout.encoding, target.processor.version().major);
    let subject =
        Subject { opcode, mnemonic: strip_suffix(&opcode.tokens[0]), encoding, major, target };
    let slots = subject.slots()?;

    let first = (layout.opcode_shift(), layout.opcode_mask().count_ones());
    let mut opcode_bits = run(first.0, first.1);
    let mut halves = vec![(0..usize::MAX, first, subject.variant())];
    if let Some(join) = opcode.tokens.iter().position(|token| token == "::") {
        let second = second_opcode(encoding);
        opcode_bits |= run(second.0, second.1);
        halves = vec![(0..join + 1, first, "First"), (join + 1..usize::MAX, second, "Second")];
    }
    let dual = halves.len() == 2;
    let dwords = match encoding {
        Encoding::Vopd => 2,
        _ if subject.has_constant() => 1,
        _ => opcode.bytes.len() / 4,
    };
    let all = u128::MAX >> (128 - 32 * dwords.min(4));
    let ignored = opcode.ignored.iter().fold(0, |bits, &bit| bits | run(bit, 1));
    let free = slots.bits | opcode_bits;
    // The halves of a dual instruction share their words, so neither can fix the other's bits.
    let own = |variant| match (variant, encoding) {
        ("First", Encoding::Vopd) => run(24, 8) | run(9, 8),
        ("First", _) => run(24, 8) | run(41, 3) | run(48, 16),
        ("Second", Encoding::Vopd) => run(41, 8),
        ("Second", _) => run(44, 3) | run(72, 16),
        _ => all,
    };
    let mut rows = Vec::new();
    for (tokens, (shift, width), variant) in halves {
        let mnemonic = strip_suffix(&opcode.tokens[tokens.start]);
        let subject = Subject { mnemonic, ..subject };
        let modifiers = slots.modifiers.iter().filter(|((at, ..), _)| !dual || tokens.contains(at));
        let mut modifiers: Vec<_> = modifiers.map(|(_, slot)| slot.clone()).collect();
        if mnemonic.starts_with("v_interp") {
            modifiers.sort_by_key(|slot| (!slot.contains("High"), !slot.contains("Clamp")));
        }
        let operands: Vec<_> = slots.operands.range(tokens).map(|(_, slot)| slot.clone()).collect();
        let form = Form {
            encoding,
            variant,
            suffixed: !dual && mnemonic != opcode.tokens[0],
            dwords,
            fixed: opcode.bits() & own(variant) & !free,
            mask: own(variant) & !free & !ignored,
            class: traits::class(&subject),
            traits: traits::traits(&subject, &operands, &modifiers),
            operands,
            modifiers,
        };
        let opcode = word >> shift & ((1 << width) - 1);
        rows.push(Row { opcode, mnemonic: mnemonic.to_owned(), form });
    }
    Ok(rows)
}

impl Subject<'_> {
    pub(super) fn is_sdwa(&self) -> bool {
        self.opcode.name.contains("_sdwa")
    }

    pub(super) fn is_dpp(&self) -> bool {
        self.opcode.name.contains("_dpp")
    }

    /// Whether a constant always follows it, as one follows `v_fmaak_f32`.
    pub(super) fn has_constant(&self) -> bool {
        self.opcode.operands.iter().any(is_constant)
    }

    fn variant(&self) -> &'static str {
        match (self.encoding, self.is_dpp()) {
            (Encoding::Vop3 | Encoding::Vop3p, true) => "E64Dpp",
            (Encoding::Vop3 | Encoding::Vop3p, false) => "E64",
            (_, true) => "Dpp",
            _ if self.is_sdwa() => "Sdwa",
            _ => "E32",
        }
    }

    fn slots(&self) -> Result<Slots> {
        let mut slots = Slots::default();
        for (index, operand) in self.opcode.operands.iter().enumerate() {
            if let Some(place) = self.place(index)? {
                slots.operands.entry(place.token).or_insert(format!("Value({})", place.text));
                slots.bits |= place.bits;
            } else if operand.class.is_none() {
                self.immediate(operand, &mut slots)?;
            }
        }
        self.modifiers(&mut slots)?;
        match self.encoding {
            // The sign of an offset into a buffer must be clear.
            Encoding::Vbuffer => slots.bits &= !run(95, 1),
            Encoding::Smem if self.major >= 12 && self.mnemonic.contains("buffer") => {
                slots.bits &= !run(55, 1);
            }
            Encoding::Exp => {
                slots
                    .operands
                    .extend((0..4).map(|source| (source + 2, format!("Export({source})"))));
                slots.bits |= run(0, 4) | run(32, 32);
            }
            _ if self.mnemonic.starts_with("image_") => self.image(&mut slots)?,
            _ => {}
        }
        for (at, token) in self.opcode.tokens.iter().enumerate().skip(1) {
            let compares = self.mnemonic.starts_with("v_cmp");
            let access = if at == 2 - usize::from(compares) && !self.mnemonic.contains("cndmask") {
                ".written()"
            } else {
                ""
            };
            let slot = match token.as_str() {
                "off" => "Off".to_owned(),
                "vcc_lo" => format!("Value(implied(106, 1, PAIRS){access})"),
                "vcc" => format!("Value(implied(106, 2, PAIRS){access})"),
                // When both halves of a dual instruction have a constant, only one is encoded.
                "0x0" if self.encoding == Encoding::Vopd => "Value(constant(F32))".to_owned(),
                "m0" => "Value(implied(125, 1, M0))".to_owned(),
                _ => continue,
            };
            slots.operands.entry(at).or_insert(slot);
        }
        Ok(slots)
    }

    /// Describes an immediate that stands among the operands.
    fn immediate(&self, operand: &Operand, slots: &mut Slots) -> Result<()> {
        let shown = |bit| operand.trial(bit).and_then(|trial| trial.token.as_ref());
        let Some((at, token)) = shown("0").or(shown("1")).or(shown("8")).or(shown("31")) else {
            return Ok(());
        };
        let low = *operand.trials[0].bits.first().context("an immediate with no bits")?;
        if is_constant(operand) {
            let (kind, _) = constants(operand.kind)?.context("a constant with no type")?;
            slots.operands.insert(*at, format!("Value(constant({kind}))"));
            return Ok(());
        }
        if operand.kind == BARRIER {
            slots.operands.insert(*at, "Value(scalar(Field(0, 8), 1, INLINE).of(I32))".to_owned());
            slots.bits |= run(0, 8);
            return Ok(());
        }
        let (mut at, mut width) = (*at, operand.trials.len() as u32);
        let base = self.opcode.tokens.get(at).map_or("", String::as_str);
        let kind = match self.mnemonic {
            _ if operand.kind == BRANCH => "Branch",
            "s_endpgm" => "EndCode",
            "s_waitcnt" => "Waitcnt",
            "s_delay_alu" => "Delay",
            "s_version" => "Version",
            "exp" | "export" if low == 4 => "ExportTarget",
            _ if base.starts_with("depctr") => "Depctr",
            _ if base.starts_with("hwreg") => "Hwreg",
            _ if base.starts_with("sendmsg") => "Message",
            _ if base.starts_with("gpr_idx") => "GprIndex",
            _ if token == "p20" => "InterpSlot",
            _ if token == "attr1.x" => "Attribute",
            // The channel lies beside the attribute, and is described with it.
            _ if token == "attr0.y" => return Ok(()),
            _ if !token.starts_with(|first: char| first.is_ascii_digit()) => return Ok(()),
            _ if self.encoding == Encoding::Smem && low != 6 && self.major >= 9 => "SignedOffset",
            _ if self.encoding == Encoding::Smem && low != 6 => "Offset",
            _ if self.mnemonic.starts_with("s_cmpk") && self.mnemonic.ends_with("u32") => {
                "Unsigned"
            }
            _ if token.starts_with("0x") => "Hex",
            _ => "Number",
        };
        let mut low = low;
        match kind {
            "Attribute" => (low, width) = (low & !7, 8),
            "Offset" if self.major == 8 => {
                slots.bits |= run(low, width);
                width = 20;
            }
            "Waitcnt" | "Depctr" => at = 1,
            _ => {}
        }
        ensure!(width <= 32, "an immediate of {width} bits");
        slots.operands.insert(at, format!("Immediate(Kind::{kind}, Field({low}, {width}))"));
        slots.bits |= run(low, width);
        Ok(())
    }

    /// Folds the widths of an image's data and address, which follow from its modifiers.
    fn image(&self, slots: &mut Slots) -> Result<()> {
        let tokens = &self.opcode.tokens;
        let at = if tokens[2].starts_with('s') { 1 } else { 2 };
        let width = |register: &str| {
            let last = register.trim_end_matches(']').split_once(':');
            last.map_or(Ok(1), |(_, last)| last.parse::<u32>().map(|last| last + 1))
        };
        let has = |part| self.mnemonic.split('_').any(|it| it == part);
        let scattered = self.major >= 12 || tokens[at].starts_with('[');
        if self.mnemonic.contains("bvh") {
            if scattered {
                let pieces =
                    tokens[at][1..].split(", ").map(width).collect::<Result<Vec<_>, _>>()?;
                slots.operands.insert(at, format!("Address(&Address::Pieces(&{pieces:?}))"));
                slots.bits |= run(64, 64);
            }
            return Ok(());
        }
        let data = slots.operands.get_mut(&1).context("an image with no data")?;
        let Some((before, after)) = data.split_once("), ") else { bail!("odd image data") };
        let rest = after.split_once(',').context("odd image data")?.1;
        let rest =
            if has("atomic") { rest.replace(".written()", ".updated()") } else { rest.to_owned() };
        *data = format!("{before}), 1,{}.sized_by(Dmask))", &rest[..rest.len() - 1]);

        let extra = ["o", "b", "c"].into_iter().filter(|part| has(part)).count();
        let gradients = if has("g16") { 16 } else { 32 * u8::from(has("d") || has("cd")) };
        let resinfo = has("resinfo");
        let level = has("l") || has("cl") || has("mip") || resinfo;
        let least = if self.major < 10 { extra + 1 + usize::from(gradients > 0) } else { 0 };
        let shape = format!(
            "extra: {extra}, gradient_bits: {gradients}, coordinates: {}, level: {level}, least: {least}",
            !resinfo
        );
        slots.operands.insert(at, format!("Address(&Address::Computed {{ {shape} }})"));
        slots.bits |= match (self.major, self.encoding) {
            (10, _) => run(1, 2),
            (11, _) => run(0, 1),
            (_, Encoding::Vimage) => run(56, 40),
            (_, Encoding::Vsample) => run(64, 32),
            _ => 0,
        };
        Ok(())
    }
}

fn is_constant(operand: &Operand) -> bool {
    (38..=40).contains(&operand.kind)
}

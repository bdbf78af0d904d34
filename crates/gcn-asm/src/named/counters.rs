//! Lists of counters: `vmcnt(0) lgkmcnt(1)` and `depctr_va_vdst(0)`.

use crate::error::{Error, ErrorKind};
use crate::isa::Generation::*;
use crate::parse::Cursor;
use crate::text::Padded;
use crate::{Isa, Text};

struct Counter {
    name: Padded<16>,
    /// The bits that hold it: one run, or two for the `vmcnt` of gfx9 and gfx10.
    low: u32,
    high: u32,
}

const fn counter(name: &str, low: u32) -> Counter {
    Counter { name: Padded::new(name), low, high: 0 }
}

impl Counter {
    fn mask(&self) -> u32 {
        self.low | self.high
    }

    /// How far the second run is from where it would continue the first.
    fn gap(&self) -> u32 {
        self.high.trailing_zeros().saturating_sub(self.low.count_ones()) % 32
    }

    fn get(&self, bits: u32) -> u32 {
        (bits & self.low) >> self.low.trailing_zeros() | (bits & self.high) >> self.gap()
    }

    fn bits(&self, value: u32) -> u32 {
        value << self.low.trailing_zeros() & self.low | value << self.gap() & self.high
    }
}

pub(super) struct Counters {
    all: &'static [Counter],
    /// Whether a bit outside all counters makes the operand print as a number.
    strict: bool,
}

pub(super) fn waitcnt(isa: Isa) -> Counters {
    const SPLIT: Counter = Counter { high: 0xc000, ..counter("vmcnt", 0xf) };
    const EXPORTS: Counter = counter("expcnt", 0x70);
    let all = match isa.generation {
        Gfx6 | Gfx7 | Gfx8 => {
            const { &[counter("vmcnt", 0xf), EXPORTS, counter("lgkmcnt", 0xf00)] }
        }
        Gfx9 => const { &[SPLIT, EXPORTS, counter("lgkmcnt", 0xf00)] },
        Gfx10 => const { &[SPLIT, EXPORTS, counter("lgkmcnt", 0x3f00)] },
        _ => const { &[counter("vmcnt", 0xfc00), counter("expcnt", 7), counter("lgkmcnt", 0x3f0)] },
    };
    Counters { all, strict: false }
}

pub(super) fn depctr(isa: Isa) -> Counters {
    static ALL: [Counter; 7] = [
        counter("depctr_hold_cnt", 0x80),
        counter("depctr_sa_sdst", 1),
        counter("depctr_va_vdst", 0xf000),
        counter("depctr_va_sdst", 0xe00),
        counter("depctr_va_ssrc", 0x100),
        counter("depctr_va_vcc", 2),
        counter("depctr_vm_vsrc", 0x1c),
    ];
    Counters { all: &ALL[usize::from(!isa.since(Gfx10, 3))..], strict: true }
}

impl Counters {
    /// Every counter at its maximum, which waits for nothing.
    fn idle(&self) -> u32 {
        self.all.iter().fold(0, |bits, counter| bits | counter.mask())
    }

    pub(super) fn print(&self, bits: u32, text: &mut Text) {
        let idle = self.idle();
        if self.strict && bits & !idle != 0 {
            text.hex(bits.into());
            return;
        }
        for counter in self.all {
            if !bits & counter.mask() != 0 || bits & idle == idle {
                text.padded(&counter.name).str("(").decimal(counter.get(bits)).str(") ");
            }
        }
        text.truncate(text.len() - 1);
    }

    pub(super) fn parse(&self, cursor: &mut Cursor) -> Result<Option<u32>, Error> {
        let (mut bits, mut given, mut joined) = (self.idle(), 0, false);
        while let Some(word) = cursor.function() {
            let name = word.strip_suffix("_sat").filter(|_| !self.strict);
            let counter = self.all.iter().find(|counter| counter.name.is(name.unwrap_or(word)));
            let Some(counter) = counter else {
                return Err(cursor.at_word(ErrorKind::UnknownName("counter")));
            };
            if self.strict && given & counter.mask() != 0 {
                return Err(cursor.at_word(ErrorKind::Duplicate));
            }
            cursor.enter(word);
            let most = counter.get(u32::MAX);
            let value = cursor.unsigned(if name.is_some() { u32::MAX } else { most })?;
            cursor.expect(b')', "`)`")?;
            bits = bits & !counter.mask() | counter.bits(value.min(most));
            given |= counter.mask();
            joined = cursor.eat(b'&') || cursor.eat(b',');
        }
        if joined {
            return Err(cursor.at_word(ErrorKind::Expected("a counter")));
        }
        Ok((given != 0).then_some(bits))
    }
}

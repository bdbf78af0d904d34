//! What the property tests and the fuzz target of editing share.

use std::num::NonZeroUsize;

use gpubin_edit::{Prune, Replace};
use gpubin_scan::{Buffer, Walk};

/// An image's target and bytes.
pub type Held = (Option<String>, Vec<u8>);

/// Each image of `file`, or `None` if one cannot be read.
pub fn images(file: &[u8]) -> Option<Vec<Held>> {
    let (mut images, mut buffer) = (Vec::new(), Buffer::new());
    for unit in Walk::bytes("file", file) {
        let unit = unit.ok()?;
        let codes = unit.load(&mut buffer).ok()?;
        images.extend(codes.map(|code| (code.image().target.clone(), code.bytes().to_vec())));
    }
    Some(images)
}

/// Prunes any bytes, and replaces an image in them. Either may be refused, but what comes out must
/// hold the images that it should.
pub fn prune(file: &[u8]) {
    edit(file);
    // Damage alone hardly ever leaves a member with the right CRC-32.
    if file.len() % 4 == 3 {
        let record = &file[file.len().saturating_sub(200)..];
        edit(&crate::build::zip(&[("lib.so", file), ("x.dist-info/RECORD", record)], true));
    }
}

fn edit(file: &[u8]) {
    let keep = ["sm_86", "gfx90a"].map(|name| name.parse().unwrap());
    let prune = Prune::new().keep(keep).threads(NonZeroUsize::MIN);
    let before = images(file);
    if let Ok((pruned, report)) = prune.bytes("file", file) {
        assert!(pruned.len() <= file.len());
        assert_eq!(report.size.after, pruned.len() as u64);
        if let Some(before) = &before {
            let mut before = before.iter();
            assert!(images(&pruned).unwrap().iter().all(|kept| before.any(|image| image == kept)));
        }
    }
    let _ = prune.strip_debug(true).compress(file.len() % 2 == 1).bytes("file", file);

    // A code object may end in anything, so this one can grow and stay itself.
    let Some(mut expected) = before else { return };
    let Some(id) =
        expected.iter().position(|(_, bytes)| bytes.starts_with(b"\x7fELF\x02\x01\x01\x40"))
    else {
        return;
    };
    expected[id].1.extend([0xaa; 5000]);
    let replace = Replace::new(id as u64, "image", &expected[id].1);
    if let Ok((replaced, _)) =
        replace.and_then(|it| it.threads(NonZeroUsize::MIN).bytes("file", file))
    {
        assert!(images(&replaced).unwrap() == expected);
    }
}

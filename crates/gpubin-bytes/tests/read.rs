//! Checked reads and the MessagePack cursor.

use gpubin_bytes::msgpack::{Reader, Token};
use gpubin_bytes::{ErrorKind, Input, limits};
use gpubin_testkit::{exercise, seeded};
use proptest::prelude::*;

#[test]
fn errors_count_from_the_start_of_the_file() {
    let part = Input::at(b"name", 0x100);
    let message = |error: gpubin_bytes::Error| error.to_string();
    assert_eq!(
        message(part.c_str(1, "id").unwrap_err()),
        "id has no terminating NUL at offset 0x101"
    );
    assert_eq!(
        message(part.slice(u64::MAX, u64::MAX, "table").unwrap_err()),
        format!(
            "table starts {} bytes past the end of the data, which lies at offset 0x104",
            u64::MAX - 4
        ),
    );
    assert_eq!(
        message(part.expect_magic(b"CCOB", "a bundle").unwrap_err()),
        "wrong magic for a bundle: found 6e 61 6d 65 at offset 0x100",
    );
}

#[test]
fn an_endless_name_meets_the_limit() {
    let name = [vec![b'x'; limits::MAX_NAME_LENGTH as usize + 1], vec![0]].concat();
    assert!(matches!(
        Input::new(&name).c_str(0, "name").unwrap_err().kind(),
        ErrorKind::OverLimit { .. }
    ));
    assert_eq!(Input::new(&name).c_str(1, "name").unwrap().len() as u64, limits::MAX_NAME_LENGTH);
}

#[test]
fn skipping_takes_no_stack_however_deep_a_value_nests() {
    let nested = [vec![0x91; 1_000_000], vec![0xc0, 7]].concat();
    let mut reader = Reader::new(&nested);
    reader.skip().unwrap();
    assert_eq!(reader.token(), Ok(Token::Unsigned(7)));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn zeros_are_skipped_exactly(zeros in 0..200_usize, rest in prop::collection::vec(1..=255_u8, 0..40)) {
        let bytes = [vec![0; zeros], rest].concat();
        prop_assert_eq!(Input::new(&bytes).skip_zeros().offset(), zeros as u64);
    }

    #[test]
    fn tokens_are_what_rmp_wrote(number: i64, shift in 0..64, float in -1e9..1e9, text in ".{0,300}") {
        let number = number >> shift;
        let mut bytes = Vec::new();
        rmp::encode::write_sint(&mut bytes, number)?;
        rmp::encode::write_f64(&mut bytes, float)?;
        rmp::encode::write_str(&mut bytes, &text)?;
        rmp::encode::write_bin(&mut bytes, text.as_bytes())?;
        rmp::encode::write_ext_meta(&mut bytes, text.len() as u32, 5)?;
        bytes.extend(text.as_bytes());
        let extension = [&[5], text.as_bytes()].concat();
        let mut reader = Reader::new(&bytes);
        for token in [
            u64::try_from(number).map_or(Token::Negative(number), Token::Unsigned),
            Token::Float(float),
            Token::Str(text.as_bytes()),
            Token::Binary(text.as_bytes()),
            Token::Binary(&extension),
        ] {
            prop_assert_eq!(reader.token()?, token);
        }
        prop_assert!(reader.token().is_err());
    }

    #[test]
    fn any_bytes_skip_as_they_read(bytes in prop::collection::vec(any::<u8>(), 0..64)) {
        exercise::bytes(&bytes);
    }
}

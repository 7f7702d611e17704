//! A byte stream, cut anywhere, is answered as its lines would be one by one.
//!
//! The first byte is the limit on a line, and the second the size of a piece.

use chainlesschain_mcp_core::Outcome::Empty;

use crate::server::{PING, Peer};

pub const SEEDS: &[&[u8]] = &[
    b"\x00\x01{\"jsonrpc\":\"2.0\",\"id\":12345,\"method\":\"ping\"}\r\n\n\r\noops",
    b"\x00\x07{\"jsonrpc\":\"2.0\",\"id\":123456,\"method\":\"ping\"}\r\n{\"jsonrpc\":\r",
    b"\xFF\x02\xEF\xBB\xBF{\"jsonrpc\":\"2.0\",\"id\":\"\xE2\x80\xA8\",\"method\":\"ping\"}\n\xFF\xFE\n",
    b"\x40\x30{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"work\"}}\n",
];

pub fn check(input: &[u8]) {
    let [limit, piece, input @ ..] = input else { return };
    let limit = PING.len() + usize::from(*limit);
    let input = [input, b"\n", PING.as_bytes()].concat();

    let mut cut = Peer::new(&format!(r#"{{"maxMessageSize":{limit}}}"#));
    let pieces = input.chunks(usize::from(*piece).max(1));
    let mut answers: Vec<_> = pieces.flat_map(|piece| cut.send(piece, &Empty)).collect();
    answers.extend(cut.leave());

    // It has no limit to speak of. A line that is too long counts as any unreadable one.
    let mut whole = Peer::new("{}");
    let mut expected = Vec::new();
    for line in input.split(|byte| *byte == b'\n') {
        let fits = line.strip_suffix(b"\r").unwrap_or(line).len() <= limit;
        let sent = whole.send(&[if fits { line } else { b"?" }, b"\n"].concat(), &Empty);
        expected.extend(sent.into_iter().map(|answer| fits.then_some(answer)));
    }
    expected.extend(whole.leave().into_iter().map(Some));

    assert_eq!(answers.len(), expected.len(), "{answers:?} for {expected:?}");
    for (answer, expected) in answers.iter().zip(&expected) {
        match expected {
            Some(expected) => assert_eq!(answer, expected),
            None => assert!(answer.contains(&format!("maxMessageSize ({limit}")), "{answer}"),
        }
    }
    assert!(answers.iter().any(|answer| answer.contains(r#""id":"last","result""#)));
}

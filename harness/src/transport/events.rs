//! Server-sent events, with their data byte for byte as it came.
//!
//! The parser ends a stream at the first byte that is not UTF-8, but such bytes are for the model to judge. So the
//! parser is given each byte as the character of that number, as in Latin-1, and its fields are turned back.

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use mcproof_model::{EventKind, Frame, StreamId, Via};
use sse_stream::{Error, SseByteStream};

/// The parser has to see this as it is, in order to skip it.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn parse_events<E: std::error::Error + Send + Sync + 'static>(
    stream: StreamId,
    chunks: impl Stream<Item = Result<Bytes, E>>,
) -> impl Stream<Item = Result<EventKind, Error>> {
    let mut rest_of_mark = BYTE_ORDER_MARK;
    let widened = chunks.map_ok(move |chunk| widen(chunk, &mut rest_of_mark));

    SseByteStream::new(widened).map_ok(move |event| {
        let text = |field| String::from_utf8_lossy(&narrow(field)).into_owned();
        let via = Via { stream, name: event.event.map(text), id: event.id.map(text), retry: event.retry };
        EventKind::Received(Frame::read(narrow(event.data.unwrap_or_default())), Some(via))
    })
}

/// `rest_of_mark` is what may still come of a byte order mark at the start of the stream.
fn widen(chunk: Bytes, rest_of_mark: &mut &[u8]) -> Bytes {
    let in_mark = chunk.iter().zip(*rest_of_mark).take_while(|(byte, expected)| byte == expected).count();
    *rest_of_mark = if in_mark == chunk.len() { &rest_of_mark[in_mark..] } else { &[] };
    if chunk.is_ascii() {
        return chunk;
    }

    let (mark, rest) = chunk.split_at(in_mark);
    let text: String = rest.iter().copied().map(char::from).collect();
    [mark, text.as_bytes()].concat().into()
}

fn narrow(field: String) -> Bytes {
    if field.is_ascii() {
        return field.into();
    }
    field.chars().map(|character| character as u8).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::{FutureExt, StreamExt, stream};
    use std::convert::Infallible;

    fn data_of(bytes: &[u8], chunk_size: usize) -> Vec<Bytes> {
        let chunks = bytes.chunks(chunk_size).map(|chunk| Ok::<_, Infallible>(Bytes::copy_from_slice(chunk)));
        let data = parse_events(StreamId(0), stream::iter(chunks)).map(|event| match event {
            Ok(EventKind::Received(frame, _)) => frame.bytes,
            other => panic!("{other:?}"),
        });
        data.collect().now_or_never().unwrap()
    }

    #[test]
    fn data_comes_out_as_it_went_in_however_the_stream_is_cut() {
        let data: [&[u8]; 3] = ["é世\u{feff}".as_bytes(), b"caf\xe9", b"next"];
        let events = data.map(|data| [b"data: ", data, b"\n\n"].concat()).concat();

        for start in [b"", BYTE_ORDER_MARK] {
            for chunk_size in [1, 2, 3, 4, 100] {
                assert_eq!(data_of(&[start, &events].concat(), chunk_size), data);
            }
        }
    }
}

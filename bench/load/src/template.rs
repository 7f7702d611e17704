//! A message with its request id cut out, so that others like it cost a copy or a comparison.

use memchr::memmem;

/// Ids count up from here: they all have one width, and are too long to occur by chance.
pub const FIRST_ID: u32 = 100_000_000;
const ID_WIDTH: usize = FIRST_ID.ilog10() as usize + 1;

pub struct Template {
    message: Vec<u8>,
    id_offsets: Vec<usize>,
}

impl Template {
    pub fn new(message: Vec<u8>, id: u32) -> Self {
        let id_offsets = memmem::find_iter(&message, &id.to_string()).collect();
        Self { message, id_offsets }
    }

    pub fn with_id(&mut self, id: u32) -> &[u8] {
        let digits = id.to_string();
        for &offset in &self.id_offsets {
            self.message[offset..][..ID_WIDTH].copy_from_slice(digits.as_bytes());
        }
        &self.message
    }

    /// The id that makes this template equal to `message`, if there is one.
    pub fn id_of(&mut self, message: &[u8]) -> Option<u32> {
        let digits = message.get(*self.id_offsets.first()?..)?.get(..ID_WIDTH)?;
        let id = str::from_utf8(digits).ok()?.parse().ok().filter(|&id| id >= FIRST_ID)?;
        (self.with_id(id) == message).then_some(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_only_when_nothing_but_the_id_differs() {
        let mut template = Template::new(b"id 100000000, text 100000000.".into(), FIRST_ID);
        assert_eq!(template.id_of(b"id 100000007, text 100000007."), Some(100_000_007));
        assert_eq!(template.id_of(b"id 100000007, text 100000008."), None);
        assert_eq!(template.id_of(b"id 100000007, text 100000007!"), None);
        assert_eq!(template.id_of(b"id 000000007, text 000000007."), None);
        assert_eq!(template.id_of(b"id 1"), None);
    }
}

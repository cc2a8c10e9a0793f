//! Replaces the largest blocks of a result with links, and a picture with a smaller copy as well.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::time::Instant;

use super::elements::Elements;
use super::pictures::{self, MAX_NOTE, Picture, Preview};
use crate::gateway::Method;
use crate::json::{self, Json, Object};
use crate::protocol::content;
use crate::protocol::media::{JSON, Payload};
use crate::store::artifact::{About, Artifact, Store, WriteError};
use crate::text;

/// A result of more blocks than this is stored whole.
const MAX_BLOCKS: usize = 2048;

/// The most of a text's beginning that its link shows.
const PREVIEW: u64 = 2000;

/// The list of one result. Everything here blocks.
pub(super) struct Blocks<'a> {
    store: &'a Store,
    form: Elements<'a>,
    /// The longest that the result may be.
    budget: u64,
    elements: Vec<Json>,
    /// One for each element.
    pictures: Vec<Option<Picture>>,
}

/// Which blocks are to go. Nothing has been written yet.
pub(super) struct Plan {
    moves: Vec<Move>,
    /// What is left of the budget once they are links.
    spare: u64,
    /// Whether that is too little for good copies of the pictures among them.
    pub is_cramped: bool,
}

/// The list after a plan has been carried out.
pub(super) struct Moved {
    pub list: Vec<Json>,
    /// The copies that it has, each with the index of the block that held the original.
    pub previews: Vec<(usize, Preview)>,
}

/// A block that is to be replaced by a link.
struct Move {
    index: usize,
    /// What holds it in the result, if that is more than the block.
    holder: Object,
    block: Json,
    /// `None` if the block is to be kept as JSON, for want of a way to take its bytes out.
    payload: Option<Payload>,
    /// What else the block says, which the link says in its place.
    rest: Object,
    draft: Artifact,
    beginning: String,
    /// How many times the result is to hold a smaller copy of it. It is 0 if it is no picture.
    showings: u64,
}

impl<'a> Blocks<'a> {
    /// `None` if the list has too many to take one by one.
    pub(super) fn of(
        list: &Json,
        store: &'a Store,
        form: Elements<'a>,
        budget: u64,
    ) -> Option<Self> {
        let elements = list.elements().ok()?.take(MAX_BLOCKS + 1);
        let elements: Vec<Json> = elements.collect::<Result<_, _>>().ok()?;
        if elements.len() > MAX_BLOCKS {
            return None;
        }
        let pictures =
            elements.iter().map(|element| Picture::of(&form.unwrap(element).1)).collect();
        Some(Self { store, form, budget, elements, pictures })
    }

    /// Each picture, with the index of its block.
    pub(super) fn pictures(&self) -> impl Iterator<Item = (usize, &Picture)> {
        let numbered = self.pictures.iter().enumerate();
        numbered.filter_map(|(index, picture)| Some((index, picture.as_ref()?)))
    }

    /// Picks the largest blocks until a result of `len` would fit, with room for its pictures.
    ///
    /// `repeated` has a picture's index for each place outside the list that is to hold its copy.
    pub(super) fn plan(&self, mut len: u64, repeated: &[usize]) -> Option<Plan> {
        let all_showings = (self.pictures().count() + repeated.len()).max(1) as u64;
        let fair_share = (self.budget / 4).min(self.budget / 2 / all_showings);
        let repeats = |index| repeated.iter().filter(|&&other| other == index).count() as u64;
        let must_move =
            |index: usize| repeats(index) > 0 && self.elements[index].len() > fair_share;
        let mut order: Vec<usize> = (0..self.elements.len()).collect();
        order.sort_by_cached_key(|&index| Reverse((must_move(index), self.elements[index].len())));
        let mut moves = Vec::new();
        let mut wanted = 0;
        for index in order {
            let element = &self.elements[index];
            let is_worth_moving = len + wanted > self.budget && element.len() > fair_share;
            if len <= self.budget && !is_worth_moving && !must_move(index) {
                break;
            }
            let mut step = self.plan_move(index, true);
            let longest = Artifact { size: step.block.len(), ..step.draft.clone() };
            let mut link_len = self.link(&longest, &step, "").len();
            if self.pictures[index].is_some() {
                step.showings = 1 + repeats(index);
                link_len += MAX_NOTE;
            }
            let Some(saved) = element.len().checked_sub(link_len) else { continue };
            len -= saved;
            wanted += step.showings * fair_share;
            moves.push(step);
        }
        let spare = self.budget.checked_sub(len)?;
        Some(Plan { moves, spare, is_cramped: spare < wanted })
    }

    /// Stores the blocks. `beside` is what else the result will store. No copy is made after `deadline`.
    pub(super) fn carry_out(
        &self,
        plan: Plan,
        beside: u64,
        deadline: Instant,
    ) -> Result<Moved, WriteError> {
        // Past the quota, a later block would push out an earlier one, and others' for nothing.
        let exceeds = |size: fn(&Move) -> u64| {
            beside + plan.moves.iter().map(size).sum::<u64>() > self.store.quota()
        };
        if exceeds(|step| step.block.len()) && exceeds(Move::stored_size) {
            return Err(WriteError::Quota(self.store.quota()));
        }
        let mut places: Vec<Vec<Json>> =
            self.elements.iter().map(|element| vec![element.clone()]).collect();
        let mut previews = Vec::new();
        let mut spare = plan.spare;
        let mut showings: u64 = plan.moves.iter().map(|step| step.showings).sum();
        // The smallest come first, so that what they leave of their shares goes to the largest.
        for step in plan.moves.into_iter().rev() {
            let (artifact, step) = self.store(step)?;
            let Some(picture) = &self.pictures[step.index] else {
                places[step.index] = vec![self.link(&artifact, &step, "")];
                continue;
            };
            let showing = |data, media_type| {
                self.form.wrap(&step.holder, picture.block_with(data, media_type))
            };
            let overhead = showing("", "image/jpeg").len() + 1;
            let outcome = picture.shrink((spare / showings).saturating_sub(overhead), deadline);
            showings -= step.showings;
            let mut place = vec![self.link(&artifact, &step, &pictures::note(&outcome))];
            if let Ok(preview) = &outcome {
                spare -= step.showings * (overhead + preview.data.len() as u64);
                // A program that reads a resource takes its first contents for the real thing.
                let position = usize::from(matches!(self.form.method, Method::Resource(_)));
                place.insert(position, showing(&preview.data, preview.media_type));
            }
            places[step.index] = place;
            previews.extend(outcome.ok().map(|preview| (step.index, preview)));
        }
        Ok(Moved { list: places.concat(), previews })
    }

    fn plan_move(&self, index: usize, decode: bool) -> Move {
        let (holder, block) = self.form.unwrap(&self.elements[index]);
        let mut rest = Object::parse(&block).ok().filter(|_| decode).unwrap_or_default();
        let mut name = format!("{} result, block {}", self.form.method.label(), index + 1);
        let mut payload = Payload::of(&rest);
        let is_text = payload.as_ref().is_some_and(|payload| payload.is_text);
        let carrier = match content::kind(&rest).as_str() {
            "text" => "text",
            "resource" => "resource",
            _ => "data",
        };
        if let Some(mut resource) = rest.object("resource").filter(|_| carrier == "resource") {
            name = resource.get_as("uri").unwrap_or(name);
            resource.remove_all(&["uri", "mimeType", if is_text { "text" } else { "blob" }]);
            payload.take_if(|_| !resource.is_empty() || name.len() > 200);
        }
        rest.remove_all(&["type", "mimeType", carrier]);
        // The link cannot say the rest if that is bulky too, or needs the link's own keys.
        let clashes = ["uri", "name", "size", "description", "text"]
            .iter()
            .any(|key| rest.get(key).is_some());
        payload.take_if(|_| clashes || rest.len() > PREVIEW);
        let shown = PREVIEW.min(self.budget / 32) as usize;
        let (about, head) = match &payload {
            Some(payload) => {
                let head = if payload.is_text { payload.head(shown + 1) } else { Vec::new() };
                (About::new(&name, &payload.media_type, payload.is_text), head)
            }
            None => {
                rest = Object::default();
                (About::new(&name, JSON, true), block.head(shown + 1).into())
            }
        };
        let beginning = String::from_utf8_lossy(&head[..text::char_boundary(&head, shown)]).into();
        let draft = self.store.draft(about);
        Move { index, holder, block, payload, rest, draft, beginning, showings: 0 }
    }

    /// A block whose base64 turns out to be broken is stored as JSON instead.
    fn store(&self, step: Move) -> Result<(Artifact, Move), WriteError> {
        match self.write(&step) {
            Err(WriteError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                let step = Move { showings: step.showings, ..self.plan_move(step.index, false) };
                Ok((self.write(&step)?, step))
            }
            written => Ok((written?, step)),
        }
    }

    fn write(&self, step: &Move) -> Result<Artifact, WriteError> {
        self.store.put(step.draft.clone(), |mut out| match &step.payload {
            Some(payload) => payload.decode(&mut out).map_err(|error| match error {
                json::Error::Io(error) => error,
                other => io::Error::new(io::ErrorKind::InvalidData, other),
            }),
            None => step.block.write_to(&mut out),
        })
    }

    fn link(&self, artifact: &Artifact, step: &Move, note: &str) -> Json {
        let directions = artifact.directions();
        let begins = if step.beginning.is_empty() { "" } else { "\nIt begins:\n" };
        let description =
            format!("Too large to send here: {directions}{note}{begins}{}", step.beginning);
        self.form.link(&step.holder, &step.rest, artifact, &description)
    }
}

impl Move {
    fn stored_size(&self) -> u64 {
        let mut counter = Counter(0);
        match self.payload.as_ref().map(|payload| payload.decode(&mut counter)) {
            Some(Ok(())) => counter.0,
            _ => self.block.len(),
        }
    }
}

struct Counter(u64);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! The links to the console, and how the page gets the key.
//!
//! A link ends up in logs, browser histories and a browser's command line, and the key can approve commands. So on a
//! host with real engines, a link contains only a ticket. The ticket can be exchanged for the key once, and expires
//! soon.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use agentwire_spec::Refusal;
use subtle::ConstantTimeEq;

use crate::http::guard;
use crate::ids;

const TICKET_LIFE: Duration = Duration::from_mins(10);

pub struct Links {
    url: String,
    pub key: String,
    is_scripted: bool,
    /// Each ticket, with the time when it was issued.
    tickets: Mutex<Vec<(String, Instant)>>,
}

impl Links {
    pub fn new(url: String, is_scripted: bool) -> Self {
        Self { url, key: ids::token(), is_scripted, tickets: Mutex::default() }
    }

    /// Creates a link. The secret is in the URL fragment, which a browser never sends to a server, even in `Referer`.
    pub fn issue(&self, now: Instant) -> String {
        let link = |secret: &str| format!("{}/#key={secret}", self.url);
        if self.is_scripted {
            return link(&self.key);
        }
        let ticket = ids::token();
        self.live_tickets(now).push((ticket.clone(), now));
        link(&ticket)
    }

    /// Exchanges the secret in a link (a ticket, or the key itself) for the key.
    pub fn redeem(&self, ticket: &str, now: Instant) -> Result<&str, Refusal> {
        let equals_ticket = |known: &str| bool::from(known.as_bytes().ct_eq(ticket.as_bytes()));
        let was_issued = self.live_tickets(now).extract_if(.., |(issued, _)| equals_ticket(issued)).next().is_some();
        if was_issued || equals_ticket(&self.key) { Ok(&self.key) } else { Err(guard::wrong_token()) }
    }

    fn live_tickets(&self, now: Instant) -> MutexGuard<'_, Vec<(String, Instant)>> {
        let mut tickets = self.tickets.lock().expect("nothing panics under this lock");
        tickets.retain(|(_, issued)| now - *issued < TICKET_LIFE);
        tickets
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_that_is_not_used_expires() {
        let (links, start) = (Links::new(String::new(), false), Instant::now());
        for (age, works) in [(TICKET_LIFE / 2, true), (TICKET_LIFE, false)] {
            let link = links.issue(start);
            assert_eq!(links.redeem(link.trim_start_matches("/#key="), start + age).is_ok(), works);
        }
    }
}

//! The checks: a file for each section of the requirements, and in it a function for each way of trying one.

mod listener;
mod openbot;
mod winclaw;

use crate::runner::Check;

/// The check to which the suite's first request, for the list of agents, is booked.
pub const FIRST_CONTACT: &Check = &openbot::agents::CHECKS[0];

/// Every check, in the order in which agents are leased to them.
pub fn all() -> impl Iterator<Item = &'static Check> {
    openbot::SECTIONS.iter().chain(winclaw::SECTIONS).copied().flatten()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use agentwire_spec::Requirement;
    use agentwire_spec::control::Action;
    use agentwire_spec::requirements::ShownBy;

    use super::all;
    use crate::runner::needs::Permission;

    #[test]
    fn each_requirement_has_a_check_that_needs_what_is_said_to_show_it() {
        for requirement in Requirement::all() {
            let needs: Vec<_> =
                all().filter(|check| check.requirement == requirement).map(|check| check.needs).collect();
            let is_shown = needs.iter().any(|needs| match requirement.shown_by {
                ShownBy::Spawn => needs.permission == Permission::Spawn,
                ShownBy::Control => !needs.actions.is_empty(),
                ShownBy::Wire | ShownBy::Files => needs.permission != Permission::Spawn && needs.actions.is_empty(),
            });
            assert!(is_shown, "{requirement:?}");
        }
    }

    #[test]
    fn checks_have_names_of_their_own_and_need_real_actions() {
        let mut names = HashSet::new();
        for check in all() {
            assert!(names.insert((check.requirement.id, check.name)), "{}", check.name);
            assert!(check.needs.actions.iter().all(|action| Action::NAMES.contains(action)), "{}", check.name);
        }
    }
}

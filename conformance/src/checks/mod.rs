//! The checks. Each section of the requirements has a file, and each check is a function in that file.

mod listener;
mod openbot;
mod winclaw;

use crate::runner::Check;

/// Every check, in the order in which agents are leased to them.
pub fn all() -> impl Iterator<Item = &'static Check> {
    openbot::SECTIONS.iter().chain(winclaw::SECTIONS).copied().flatten()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use agentwire_spec::control::Action;
    use agentwire_spec::openbot::routes::ListAgents;
    use agentwire_spec::requirements::ShownBy;
    use agentwire_spec::{Api, Level, Requirement, Route};

    use super::all;
    use crate::runner::needs::{Permission, Phase};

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
    fn each_route_has_the_checks_that_all_routes_need() {
        // A host that cannot list its agents cannot be tested at all, so no check looks for that route.
        for &route in Api::ALL.into_iter().flat_map(Api::routes).filter(|&&route| route != ListAgents::INFO) {
            let (name, promise) = (route.name, route.promise);
            let is_looked_for = all().any(|check| check.requirement == promise && check.name == "the_route_exists");
            assert!(is_looked_for, "{name} needs a row `the_route_exists` under {promise:?}");
            if let (Api::OpenBot, Some(schema)) = (route.api, route.request) {
                let fields = schema().requirement;
                let is_explored = all().any(|it| it.requirement == fields && it.needs.phase == Phase::Generated);
                assert!(is_explored, "{name} needs a check that calls `refuses_almost_valid` under {fields:?}");
            }
        }
    }

    /// A chain of prerequisites from `from` to `to`, if there is one.
    fn path(from: Requirement, to: Requirement, seen: &mut Vec<Requirement>) -> Option<Vec<Requirement>> {
        let prerequisites = all().filter(|check| check.requirement == from).flat_map(|check| check.prerequisites);
        prerequisites.copied().find_map(|prerequisite| {
            let rest = match prerequisite {
                _ if prerequisite == to => vec![to],
                _ if seen.contains(&prerequisite) => return None,
                _ => {
                    seen.push(prerequisite);
                    path(prerequisite, to, seen)?
                }
            };
            Some([vec![from], rest].concat())
        })
    }

    #[test]
    fn no_requirement_depends_on_itself() {
        let cycles: Vec<_> = Requirement::all().filter_map(|it| path(it, it, &mut Vec::new())).collect();
        assert!(cycles.is_empty(), "{cycles:#?}");
    }

    #[test]
    fn a_check_depends_only_on_musts_of_its_own_api() {
        for check in all() {
            let is_fit = |prerequisite: &Requirement| {
                prerequisite.level == Level::Must && prerequisite.api() == check.requirement.api()
            };
            assert!(check.prerequisites.iter().all(is_fit), "{}", check.name);
        }
    }

    #[test]
    fn checks_have_names_of_their_own_and_need_real_actions() {
        let mut names = HashSet::new();
        for check in all() {
            assert!(names.insert((check.requirement.id, check.title())), "{}", check.name);
            assert!(check.needs.actions.iter().all(|action| Action::NAMES.contains(action)), "{}", check.name);
        }
    }
}

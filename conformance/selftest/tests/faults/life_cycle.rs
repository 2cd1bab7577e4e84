//! The listener, its files, and the list of agents.

use std::fs;

use agentwire_spec::requirements::openbot::*;
use anyhow::{Result, ensure};

use crate::kit::*;

fn meddling(meddle: fn(Moment, &mut Site) -> Result<()>) -> Front {
    Front { meddle, ..Front::faithful() }
}

fn rewrite(moment: Moment, site: &Site, file: &str, edit: fn(String) -> String) -> Result<()> {
    if moment == Moment::Published {
        fs::write(site.folder.join(file), edit(fs::read_to_string(site.folder.join(file))?))?;
    }
    Ok(())
}

fn republish(site: &Site, if_so: bool) -> Result<()> {
    Ok(if_so.then(|| site.discovery().publish(&site.folder)).transpose().map(drop)?)
}

pub fn faults() -> Vec<Fault> {
    [
        fault(
            "hangs up on an unknown agent",
            &[host::ANSWERS],
            Front::editing_replies(|call, reply| {
                if call.is::<ListPending>() && reply.status == 404 {
                    reply.body = Body::HangUp;
                }
            }),
        ),
        #[cfg(target_os = "linux")]
        fault(
            "listens on every address",
            &[host::LOOPBACK],
            meddling(|_, site| {
                site.is_wide_open = true;
                Ok(())
            }),
        ),
        fault(
            "keeps its port",
            &[host::NEW_PORT],
            meddling(|moment, site| {
                if let (Moment::Opening, Some(earlier)) = (moment, &site.earlier) {
                    site.port = earlier.port;
                }
                Ok(())
            }),
        ),
        fault(
            "keeps its token",
            &[host::NEW_TOKEN],
            meddling(|moment, site| {
                if let (Moment::Opening, Some(earlier)) = (moment, &site.earlier) {
                    site.token = earlier.token.clone();
                }
                Ok(())
            }),
        ),
        fault(
            "still takes the old token",
            &[host::NEW_TOKEN],
            Front::editing_calls(|call| {
                let old = call.state.site().earlier.as_ref().map(|earlier| format!("Bearer {}", earlier.token));
                if old.is_some_and(|old| old == call.header("authorization")) {
                    *call = call.with_token();
                }
            }),
        ),
        fault(
            "leaves its files when the last agent goes",
            &[host::FOLLOWS_AGENTS],
            meddling(|moment, site| republish(site, moment == Moment::Closed)),
        ),
        fault(
            "ends its url with a slash",
            &[files::URL],
            meddling(|moment, site| rewrite(moment, site, "url", |url| url + "/")),
        ),
        fault(
            "writes localhost as its url",
            &[files::URL],
            meddling(|moment, site| rewrite(moment, site, "url", |url| url.replace("127.0.0.1", "localhost"))),
        ),
        fault(
            "writes another token",
            &[files::TOKEN],
            meddling(|moment, site| rewrite(moment, site, "token", |token| token + "x")),
        ),
        fault(
            "writes headers without the scheme",
            &[files::HEADERS],
            meddling(|moment, site| rewrite(moment, site, "headers", |line| line.replace("Bearer ", ""))),
        ),
        #[cfg(unix)]
        fault(
            "lets others read the headers",
            &[files::PRIVATE],
            meddling(|moment, site| {
                if moment == Moment::Published {
                    fs::set_permissions(
                        site.folder.join("headers"),
                        std::os::unix::fs::PermissionsExt::from_mode(0o644),
                    )?;
                }
                Ok(())
            }),
        ),
        fault(
            "leaves its files on exit",
            &[files::REMOVED],
            meddling(|moment, site| republish(site, moment == Moment::Stopped)),
        ),
        fault(
            "does not start over stale files",
            &[files::REPLACED],
            meddling(|moment, site| {
                ensure!(
                    moment != Moment::Opening || !site.folder.join("url").exists(),
                    "another host seems to be running"
                );
                Ok(())
            }),
        ),
        fault(
            "lists routines without active",
            &[agents::LIST],
            replying::<ListAgents>(|_, list| each(&mut list[0]["routines"], |routine| remove(routine, "active"))),
        ),
        fault(
            "lists an agent twice",
            &[agents::LIST],
            replying::<ListAgents>(|_, list| {
                let last = list.as_array().and_then(|list| list.last().cloned());
                list.as_array_mut().expect("a list").extend(last);
            }),
        ),
        fault(
            "lists an agent that is off",
            &[agents::ALLOWED_ONLY],
            replying::<ListAgents>(|_, list| {
                list.as_array_mut()
                    .expect("a list")
                    .insert(1, json!({ "id": "agent-off", "name": "Off", "routines": [] }));
            }),
        ),
        fault("lists no agent", &[agents::ALLOWED_ONLY], replying::<ListAgents>(|_, list| *list = json!([]))),
        lax("a run for nobody", &[agents::UNKNOWN], |call| {
            let owner = call.id(1).replace("wake", "agent");
            (call.is::<RunRoutine>() && !call.id(0).starts_with("agent-")).then(|| call.with_ids(&owner, &call.id(1)))
        }),
        lax_by("a message for a hidden agent", &[agents::UNAVAILABLE], async |call| {
            let agent = call.id(0);
            (call.is::<SendMessage>() && call.forward().await.status == 409).then_some(())?;
            call.state.perform(Action::Unhide { agent: agent.clone() }).await;
            let reply = call.forward().await;
            call.state.perform(Action::Hide { agent }).await;
            Some(reply)
        }),
    ]
    .concat()
}

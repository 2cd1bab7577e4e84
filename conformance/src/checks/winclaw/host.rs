use super::prelude::*;
use crate::checks::listener::{abandon, another_address_of_this_machine_is_not_served};

checks! {
    host::ANSWERS, NOTHING => each_route_replies;
    host::ANSWERS, SCRIPTED.alone() => clients_that_hang_up_do_no_harm;
    host::LOOPBACK, NOTHING => another_address_of_this_machine_is_not_served;
}

async fn each_route_replies(cx: &Cx) -> Checked {
    let requests = [cx.task(json!({})), cx.cancel_request(json!({ "request_id": random_id() }))];
    let requests = requests.into_iter().filter(|request| request.route.is_some_and(|route| cx.can_use(route)));
    cx.for_each(requests, async |request| cx.status_of(request).await.map(drop)).await
}

async fn clients_that_hang_up_do_no_harm(cx: &Cx) -> Checked {
    cx.within(1, "a connection", abandon(&cx.task(json!({})))).await?;
    // The task keeps writing after its client has disconnected.
    let chatter = cx.scripted_task(&[repeat(20, [say("more "), Step::Sleep(1)])], json!({}))?;
    let cx = cx.under(request::DEFAULTS);
    let ids = cx.open(chatter.clone()).await?.ids().await?;
    cx.complete(chatter).await?;
    // Whether or not that task continued, its conversation must not stay locked.
    let next = async || cx.unless_refused(cx.harmless_task(continuing(&ids))).await;
    cx.under(conversation::IDS).until("the conversation to take another task", next).await.map(drop)
}

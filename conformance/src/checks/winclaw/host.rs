use super::prelude::*;
use crate::checks::listener::{abandon, another_address_of_this_machine_is_not_served};

checks! {
    host::ANSWERS, NOTHING => each_route_replies;
    host::ANSWERS, SCRIPTED.alone() => clients_that_hang_up_do_no_harm;
    host::LOOPBACK, NOTHING => another_address_of_this_machine_is_not_served;
}

async fn each_route_replies(cx: &Cx) -> Checked {
    cx.refusal(cx.task(json!({}))).await?;
    cx.send_cancel(&ghost()).await.map(drop)
}

async fn clients_that_hang_up_do_no_harm(cx: &Cx) -> Checked {
    cx.within(1, "a connection", abandon(&cx.task(json!({})))).await?;
    // The task goes on writing to a reader that has gone.
    let chatter = cx.scripted_task(&[repeat(20, [say("more "), Step::Sleep(1)])], json!({}))?;
    cx.open(chatter.clone()).await?.ids().await?;
    cx.complete(chatter).await.map(drop)
}

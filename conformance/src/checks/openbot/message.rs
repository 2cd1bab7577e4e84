use super::prelude::*;

checks! {
    message::RECEIPT, ROUTE => the_route_exists;
    message::RECEIPT, turns(2) => each_message_gets_a_receipt_of_its_own;
    message::RECEIPT, turns(3).scripted() => a_receipt_is_for_its_own_message_alone;
    message::FIELDS, PROBES => a_message_that_lacks_a_field_is_refused;
    message::NOT_BLANK, PROBES.disposable() => blanks_get_400, given [message::FIELDS];
    message::KEY_LENGTH, PROBES.disposable() => an_empty_or_long_key_is_refused;
    message::KEY_LENGTH, turns(3).disposable() => the_shortest_and_longest_keys_are_accepted, given [message::RECEIPT];
    message::TEXT, turns(3).scripted() => awkward_and_long_text_arrives_whole, given [delivery::ANSWER, message::RECEIPT];
    message::POSITION, turns(4).scripted() => positions_count_the_queue, given [queue::ONE_AT_A_TIME];
}

const MESSAGE: &[&agentwire_spec::RouteInfo] = &[SendMessage::INFO];

async fn each_message_gets_a_receipt_of_its_own(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let mut receipts = Vec::new();
    for number in 1..=2 {
        let receipt = agent.tell_under_key(&format!("{}\n({number})", cx.harmless()), &marker()).await?;
        cx.ensure_eq("`recipientAgentId`", &receipt.delivery.recipient_agent_id, &agent.id)?;
        agent.let_end(&receipt.delivery.id).await?;
        receipts.push(receipt);
    }
    let (first, second) = (receipts[0].ids(), receipts[1].ids());
    cx.ensure(first.0 != second.0 && first.1 != second.1, "new ids for a new message", [first, second])
}

async fn a_receipt_is_for_its_own_message_alone(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let held = agent.hold().await?;
    let mut ids = vec![held.delivery.clone()];
    for _ in 0..2 {
        let delivery = cx.send(agent.message(&cx.harmless())).await?.receipt()?.delivery;
        cx.ensure(!ids.contains(&delivery.id), "the receipt to name a new delivery", &delivery.id)?;
        cx.ensure(
            !delivery.status.has_ended(),
            "a message that is queued behind a turn not to have ended",
            delivery.status,
        )?;
        ids.push(delivery.id);
    }
    agent.release(&held).await?;
    agent.ended(&ids[2]).await.map(drop)
}

async fn a_message_that_lacks_a_field_is_refused(cx: &Cx) -> Checked {
    every_route_refuses(cx, MESSAGE, async |probe| {
        let keyed =
            if probe.is_live() { probe.request() } else { probe.request().with_field("clientMessageId", marker()) };
        probe.is_refused(400, keyed.without_field("text")).await?;
        if !probe.is_live() {
            probe.leave_untried();
            return Ok(());
        }
        probe.is_refused(400, probe.request().without_field("clientMessageId")).await?;
        for field in ["text", "clientMessageId"] {
            for value in [Value::Null, json!(7), json!(true), json!(["text"]), json!({ "text": "text" })] {
                probe.is_refused(400, probe.request().with_field(field, value)).await?;
            }
        }
        Ok(())
    })
    .await
}

async fn blanks_get_400(cx: &Cx) -> Checked {
    every_route_refuses(cx, MESSAGE, async |probe| {
        for (field, blank) in [("text", ""), ("text", " \n\t"), ("clientMessageId", " ")] {
            probe.gets(400, probe.request().with_field(field, blank)).await?;
        }
        Ok(())
    })
    .await
}

async fn an_empty_or_long_key_is_refused(cx: &Cx) -> Checked {
    every_route_refuses(cx, MESSAGE, async |probe| {
        for key in [String::new(), "k".repeat(KEY_CHARS + 1), "键".repeat(KEY_CHARS + 1)] {
            probe.is_refused(400, probe.request().with_field("clientMessageId", key)).await?;
        }
        Ok(())
    })
    .await
}

async fn the_shortest_and_longest_keys_are_accepted(cx: &Cx) -> Checked {
    let agent = cx.agent();
    for key in ["0".to_owned(), format!("{:k<KEY_CHARS$}", marker()), format!("{:键<KEY_CHARS$}", marker())] {
        let receipt = cx.send(agent.keyed_message(&cx.harmless(), &key)).await?.receipt()?;
        agent.let_end(&receipt.delivery.id).await?;
    }
    Ok(())
}

pub async fn arrives_whole(cx: &Cx, agent: &Agent, text: &str) -> Checked {
    // A host may trim the ends.
    let text = format!("[{text}]");
    let receipt = cx.send(agent.message(&format!("{}\n{text}", cx.script(&[ECHO_INPUT])?))).await?.receipt()?;
    let input = agent.answer_of(&receipt.delivery.id).await?;
    cx.ensure(input.contains(&text), format!("the agent's input to contain {}", quote(&text)), input)
}

async fn awkward_and_long_text_arrives_whole(cx: &Cx) -> Checked {
    let agent = cx.agent();
    arrives_whole(cx, &agent, AWKWARD_TEXT).await?;
    // The length limit of a payload does not apply to a message.
    arrives_whole(cx, &agent, &"long text ".repeat(BODY_BYTES / 12)).await?;
    arrives_whole(cx, &agent, &"长文本。".repeat(BODY_BYTES / 13)).await
}

async fn positions_count_the_queue(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    let first = agent.tell_under_key(&cx.script(&[approve(&word)])?, &marker()).await?.delivery;
    let held = agent.held(first.id, &word).await?;
    let mut places = vec![first.position];
    let mut last = held.delivery.clone();
    for _ in 0..3 {
        let queued = agent.tell_under_key(&cx.harmless(), &marker()).await?.delivery;
        places.push(queued.position);
        last = queued.id;
    }
    agent.release(&held).await?;
    agent.ended(&last).await?;
    let expected = [(first.status == DeliveryStatus::Queued).then_some(1), Some(1), Some(2), Some(3)];
    cx.ensure_eq("the positions of a message to an idle agent and of three behind it", places, expected)
}

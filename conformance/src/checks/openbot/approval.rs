use super::prelude::*;

checks! {
    approval::RESUMES, ROUTE => the_route_exists;
    approval::RESUMES, turns(2).scripted() => each_decision_reaches_the_agent,
        given [delivery::ANSWER, delivery::LIFE_CYCLE];
    approval::FIELDS, PROBES => any_other_decision_is_refused;
    approval::EXPIRED, turns(2).scripted() => a_second_decision_gets_409, given [pending::FRESH_IDS, approval::NOT_OPEN];
    approval::EXPIRED, turns(1).scripted() => a_decision_does_not_fall_to_the_next_approval_of_its_turn,
        given [pending::FRESH_IDS, approval::NOT_OPEN, approval::RESUMES, approval::ONCE];
    approval::EXPIRED, turns(1).scripted() => of_decisions_at_once_one_wins, given [approval::RESUMES, delivery::ANSWER];
    approval::NOT_OPEN, NOTHING => an_id_of_nothing_is_refused;
    approval::NOT_OPEN, turns(2).on_agents(2).scripted() => only_the_agents_own_approval_takes_it;
    approval::ONCE, turns(3).scripted() => the_same_command_asks_again, given [pending::APPROVAL];
    approval::ONCE, turns(1).scripted() => a_later_command_of_the_turn_asks_too,
        given [pending::APPROVAL, approval::RESUMES];
}

async fn each_decision_reaches_the_agent(cx: &Cx) -> Checked {
    let agent = cx.agent();
    for &decision in Decision::ALL {
        let held = agent.hold().await?;
        agent.decide(&held, decision).await?;
        let ended = agent.ended_under(cx.requirement, &held.delivery).await?;
        cx.ensure_eq(
            "the decision that the agent got",
            agent.answer_in(ended).await?.as_deref(),
            Some(decision.as_str()),
        )?;
        let open = agent.open_requests().await?;
        cx.ensure(!open.contains(&held.approval.request_id), "the approval to have left the pending list", open)?;
    }
    Ok(())
}

async fn any_other_decision_is_refused(cx: &Cx) -> Checked {
    let others = [
        json!("approve"),
        json!("ACCEPT"),
        json!("acceptForSession"),
        json!(""),
        json!(true),
        Value::Null,
        json!(["accept"]),
    ];
    every_route_refuses(cx, &[RespondToApproval::INFO], async |probe| {
        for decision in &others {
            probe.is_refused(400, probe.request().with_field("decision", decision.clone())).await?;
        }
        probe.is_refused(400, probe.request().without_field("decision")).await
    })
    .await
}

async fn a_second_decision_gets_409(cx: &Cx) -> Checked {
    let (agent, mut expired) = (cx.agent(), Vec::<Request>::new());
    for &decision in Decision::ALL {
        let held = agent.hold().await?;
        // A late decision must not be applied to the next approval.
        for late in &expired {
            cx.send(late.clone()).await?.is(409)?;
        }
        agent.still_waits(&held.delivery, &held.approval.request_id).await?;
        agent.decide(&held, decision).await?;
        agent.ended_under(approval::RESUMES, &held.delivery).await?;
        expired = Decision::ALL.iter().map(|&late| agent.decision(&held.approval.request_id, late)).collect();
        for late in &expired {
            cx.send(late.clone()).await?.is(409)?;
        }
    }
    Ok(())
}

async fn a_decision_does_not_fall_to_the_next_approval_of_its_turn(cx: &Cx) -> Checked {
    let (agent, words) = (cx.agent(), [marker(), marker()]);
    let first = agent.held(agent.play(&words.each_ref().map(approve)).await?, &words[0]).await?;
    agent.decide(&first, Decision::Accept).await?;
    let next = agent.held(first.delivery, &words[1]).await?;
    cx.send(agent.decision(&first.approval.request_id, Decision::Accept)).await?.is(409)?;
    agent.still_waits(&next.delivery, &next.approval.request_id).await?;
    agent.release(&next).await.map(drop)
}

/// Expects one of several concurrent responses to succeed and the rest to get 409. Returns the index of the winner.
pub fn one_wins(cx: &Cx, replies: Vec<Reply>) -> Checked<usize> {
    let winners: Vec<usize> = (0..replies.len()).filter(|&place| replies[place].is_success()).collect();
    cx.ensure_eq("the number of responses that succeeded", winners.len(), 1)?;
    replies.into_iter().filter(|reply| !reply.is_success()).try_for_each(|reply| reply.is(409).map(drop))?;
    Ok(winners[0])
}

async fn of_decisions_at_once_one_wins(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let held = agent.hold().await?;
    let decisions = Decision::ALL.repeat(3);
    let replies =
        cx.race(decisions.iter().map(|&decision| agent.decision(&held.approval.request_id, decision))).await?;
    let winner = one_wins(cx, replies)?;
    let got = agent.answer_in(agent.ended_under(approval::RESUMES, &held.delivery).await?).await?;
    cx.ensure_eq("the decision that the agent got", got.as_deref(), Some(decisions[winner].as_str()))
}

async fn an_id_of_nothing_is_refused(cx: &Cx) -> Checked {
    cx.send(cx.bystander()?.decoy(RespondToApproval::INFO)).await?.is_refused(409)
}

async fn only_the_agents_own_approval_takes_it(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    let held = agent.hold().await?;
    let id = &held.approval.request_id;
    for (agent, id) in
        [(&other, id), (&agent, &lookalike(id)), (&agent, &random_id()), (&agent, &"r".repeat(REQUEST_ID_CHARS))]
    {
        cx.send(agent.decision(id, Decision::Accept)).await?.is_refused(409)?;
    }
    cx.send(agent.decision(&"r".repeat(REQUEST_ID_CHARS + 1), Decision::Accept)).await?.is_refused(400)?;
    agent.still_waits(&held.delivery, id).await?;
    agent.release(&held).await?;

    let asked = agent.ask(question()).await?;
    cx.send(agent.decision(&asked.prompt.request_id, Decision::Accept)).await?.is_refused(409)?;
    agent.still_waits(&asked.delivery, &asked.prompt.request_id).await?;
    agent.reply(&asked, &["Debug"]).await.map(drop)
}

async fn the_same_command_asks_again(cx: &Cx) -> Checked {
    let (agent, command) = (cx.agent(), marker());
    for decision in [Decision::Accept, Decision::Decline, Decision::Accept] {
        let delivery = agent.play(&[approve(&command)]).await?;
        let held = agent.held(delivery, &command).await?;
        agent.decide(&held, decision).await?;
        agent.ended_under(approval::RESUMES, &held.delivery).await?;
    }
    Ok(())
}

async fn a_later_command_of_the_turn_asks_too(cx: &Cx) -> Checked {
    let (agent, words) = (cx.agent(), [(); 3].map(|()| marker()));
    let delivery = agent.play(&words.each_ref().map(approve)).await?;
    for (word, decision) in words.iter().zip([Decision::Accept, Decision::Decline, Decision::Accept]) {
        agent.decide(&agent.held(delivery.clone(), word).await?, decision).await?;
    }
    agent.ended_under(approval::RESUMES, &delivery).await.map(drop)
}

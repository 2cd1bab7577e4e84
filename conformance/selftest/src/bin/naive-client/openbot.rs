use std::path::PathBuf;
use std::time::Duration;

use agentwire_spec::Route;
use agentwire_spec::openbot::routes::{ReadDelivery, SendMessage};
use agentwire_spec::openbot::{AUTOMATION_DIR_VARIABLE, Discovery};
use anyhow::{Context, Result, bail, ensure};
use reqwest::{Response, StatusCode};
use serde_json::{Value, json};

use crate::Flaw;

const AGENT: &str = "agent-1";

pub async fn run(flaw: &Flaw) -> Result<()> {
    let folder = std::env::var(AUTOMATION_DIR_VARIABLE)?;
    let folder =
        PathBuf::from(if flaw.is("unquoted-path") { folder.split("'s ").next().unwrap_or_default() } else { &folder });
    let mut files = Discovery::read(&folder)?;
    let key = || if flaw.is("fixed-key") { "key".to_owned() } else { uuid::Uuid::new_v4().to_string() };
    let mut message = json!({ "text": "hello", "clientMessageId": key() });
    if flaw.is("no-key") {
        message["clientMessageId"].take();
    }
    let mut sent = call::<SendMessage>(flaw, &files, &[AGENT], Some(&message)).await;
    if sent.is_err() && !flaw.is("never-resends") {
        if flaw.is("resends-under-new-key") {
            message["clientMessageId"] = key().into();
        }
        sent = call::<SendMessage>(flaw, &files, &[AGENT], Some(&message)).await;
    }
    if sent.is_err() && flaw.is("hides-dead-host") {
        return Ok(());
    }
    let response = sent?;
    if !response.status().is_success() {
        ensure!(!flaw.is("prints-token"), "refused with the token {}: {}", files.token, response.text().await?);
        ensure!(flaw.is("ignores-status"), "{}", response.text().await?);
        return Ok(());
    }
    let receipt: Value = response.json().await?;
    ensure!(!flaw.is("closed-fields") || receipt.as_object().is_some_and(|fields| fields.len() == 2), "unknown field");
    let ids = [AGENT, receipt["deliveries"][0]["id"].as_str().context("no delivery")?];
    loop {
        match call::<ReadDelivery>(flaw, &files, &ids, None).await {
            Ok(response) if response.status() == StatusCode::NOT_FOUND => {
                return conclude(flaw, &json!({ "status": "gone" }));
            }
            Ok(response) => {
                let delivery: Value = serde_json::from_str(&flaw.decode(&response.bytes().await?))?;
                if !goes_on(flaw, delivery["status"].as_str().unwrap_or_default()) {
                    return conclude(flaw, &delivery);
                }
            }
            Err(error) if flaw.is("reads-files-once") => return Err(error),
            Err(_) => files = Discovery::read(&folder).unwrap_or(files),
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

fn goes_on(flaw: &Flaw, status: &str) -> bool {
    match status {
        "queued" | "running" => true,
        "starting" => !flaw.is("no-starting"),
        "cancelled" => flaw.is("waits-forever"),
        _ => false,
    }
}

fn conclude(flaw: &Flaw, delivery: &Value) -> Result<()> {
    if delivery["status"] != "completed" && !flaw.is("any-end-is-success") {
        bail!("{delivery}");
    }
    ensure!(delivery["answer"].is_string() || !flaw.is("needs-an-answer"), "no answer");
    println!("{}", delivery["answer"].as_str().unwrap_or_default());
    Ok(())
}

async fn call<R: Route>(flaw: &Flaw, files: &Discovery, ids: &[&str], body: Option<&Value>) -> Result<Response> {
    let send = async |url: &str| {
        let request = flaw.http().request(R::INFO.method.clone(), url).bearer_auth(&files.token);
        anyhow::Ok(body.into_iter().fold(request, reqwest::RequestBuilder::json).send().await?)
    };
    let response = send(&format!("{}{}", files.url, R::INFO.path_to(ids))).await?;
    match response.headers().get("location") {
        Some(location) if flaw.is("follows-redirects") => send(location.to_str()?).await,
        _ => Ok(response),
    }
}

//! Both programs, run as users run them, on mock hosts.

mod agent_cron;
mod openbot_cli;
mod openbot_wait;
mod support;

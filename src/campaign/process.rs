//! A program that has been started, and the messages on its pipe.

use super::pool::Lease;
use crate::launch::{self, Event, Exit};
use crate::protocol::{Batch, Message, Order, Reader};
use crate::record::PlannedLaunch;

pub struct Process {
    pub planned: PlannedLaunch,
    pub lease: Lease,
    pub reader: Reader,
}

/// Why a process gave no further message.
pub enum NoMessage {
    Ended(Box<Exit>),
    /// It broke a rule, and is to be stopped. The reason is a clause that follows its name.
    Rejected(String),
    /// The driver could not go on waiting.
    Error(launch::Error),
}

impl Process {
    pub fn message(&mut self) -> Result<Message, NoMessage> {
        loop {
            match self.lease.launcher.next_event().map_err(NoMessage::Error)? {
                Event::Ended(exit) => return Err(NoMessage::Ended(exit)),
                Event::Line(line) => match self.reader.read(&line) {
                    Ok(Some(message)) => return Ok(message),
                    Ok(None) => {}
                    Err(violation) => return Err(NoMessage::Rejected(violation.to_string())),
                },
            }
        }
    }

    /// Reads whatever else it sends.
    pub fn read_to_end(&mut self) -> NoMessage {
        loop {
            match self.message() {
                Ok(Message::Batch(_)) => {
                    return NoMessage::Rejected("answered an order that it was not given".into());
                }
                Ok(_) => {}
                Err(end) => return end,
            }
        }
    }

    fn ask(&mut self, order: Order) -> Result<Message, NoMessage> {
        self.lease.launcher.order(&order.to_string());
        self.message()
    }

    /// Has a kernel build and validate its case.
    pub fn choose_case(&mut self) -> Result<(), NoMessage> {
        let case = self.reader.case.clone().expect("it listed its cases");
        match self.ask(Order::Case(&case))? {
            Message::Record => Ok(()),
            _ => Err(NoMessage::Rejected(format!("did not answer the order for the case {case:?}"))),
        }
    }

    /// Gives a kernel an order that it answers with a time.
    pub fn batch(&mut self, order: Order) -> Result<Batch, NoMessage> {
        let (Order::Run { iterations, .. } | Order::Floor(iterations) | Order::Canary(iterations)) = order
        else {
            unreachable!("only these are timed")
        };
        match self.ask(order)? {
            Message::Batch(batch) if batch.iterations == iterations => Ok(batch),
            _ => Err(NoMessage::Rejected(format!(
                "did not answer `{order}` with a time for {iterations} iterations"
            ))),
        }
    }

    /// Orders a kernel to end, and waits for that.
    pub fn dismiss(&mut self) -> NoMessage {
        self.lease.launcher.order(&Order::End.to_string());
        self.read_to_end()
    }
}

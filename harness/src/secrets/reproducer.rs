//! Puts a variable in place of each secret in a reproducer, which `replay` reads back.

use super::Secrets;
use mcproof_scenarios::{Key, Step};
use serde_json::Value;

impl Secrets {
    pub fn mask_step(&self, step: &mut Step) {
        step.edit_values(&mut |key, value| self.mask_value(value, key == Some(Key::Arguments)));
        step.steps_mut().iter_mut().for_each(|inner| self.mask_step(inner));
    }

    fn mask_value(&self, value: &mut Value, is_argument: bool) {
        match value {
            Value::String(text) => *text = self.refer_to_variables(text, is_argument),
            Value::Number(number) if self.is_in_data(&number.to_string()) => {
                *value = self.refer_to_variables(&number.to_string(), is_argument).into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_value(item, is_argument)),
            Value::Object(members) => members.values_mut().for_each(|member| self.mask_value(member, is_argument)),
            _ => {}
        }
    }
}

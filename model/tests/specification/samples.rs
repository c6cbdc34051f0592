//! Values to compare on: instances of an official definition, and single mutations of them.

use fastrand::Rng;
use mcproof_model::wire;
use serde_json::{Map, Value, json};

/// Makes instances with the few keywords that the official schemas use.
pub struct Generator<'a> {
    pub root: &'a Value,
    pub rng: &'a mut Rng,
}

impl Generator<'_> {
    pub fn instance(&mut self, schema: &Value) -> Value {
        if let Some(target) = schema["$ref"].as_str() {
            return self.instance(self.root.pointer(&target[1..]).expect("references resolve"));
        }
        if let Some(option) = self.rng.choice(wire::items(&schema["anyOf"])) {
            return self.instance(option);
        }
        if let Some(value) = schema.get("const").or_else(|| self.rng.choice(wire::items(&schema["enum"]))) {
            return value.clone();
        }
        if let Some(parts) = schema["allOf"].as_array() {
            let parts: Vec<_> = parts.iter().map(|part| self.instance(part)).collect();
            return parts.iter().flat_map(wire::members).map(|(key, value)| (key.clone(), value.clone())).collect();
        }

        let json_type = self.rng.choice(wire::items(&schema["type"])).unwrap_or(&schema["type"]);
        match wire::text(json_type) {
            "object" => self.object(schema),
            "array" => json!([self.instance(&schema["items"])]),
            "boolean" => self.rng.bool().into(),
            "integer" => 1.into(),
            "number" => 0.5.into(),
            _ => "text".into(),
        }
    }

    fn object(&mut self, schema: &Value) -> Value {
        let mut object = Map::new();
        for (key, property) in wire::members(&schema["properties"]) {
            if wire::items(&schema["required"]).iter().any(|name| name == key) || self.rng.u8(..4) > 0 {
                object.insert(key.clone(), self.instance(property));
            }
        }
        if schema["additionalProperties"].as_object().is_some_and(|rest| !rest.is_empty()) {
            object.insert("x".into(), self.instance(&schema["additionalProperties"]));
        }
        object.into()
    }
}

/// The pointer of every value inside this one.
pub fn pointers(value: &Value) -> Vec<String> {
    let members = wire::members(value).map(|(key, member)| (wire::pointer_step(key), member));
    let items = wire::items(value).iter().enumerate().map(|(index, item)| (format!("/{index}"), item));

    let mut found = Vec::new();
    for (step, child) in members.chain(items) {
        found.extend(pointers(child).iter().map(|rest| format!("{step}{rest}")));
        found.push(step);
    }
    found
}

/// What may stand in for a value. `None` removes it.
pub fn replacements() -> Vec<Option<Value>> {
    let values = json!([null, true, 7, -1, 1.5, "other", [], [7], {}, {"x": 0.5}]);
    wire::items(&values).iter().cloned().map(Some).chain([None]).collect()
}

pub fn mutated(value: &Value, pointer: &str, replacement: &Option<Value>) -> Value {
    let mut value = value.clone();
    let (parent, key) = pointer.rsplit_once('/').expect("the root is never mutated");
    match (replacement, value.pointer_mut(parent)) {
        (Some(new), _) => *value.pointer_mut(pointer).expect("it was found there") = new.clone(),
        (None, Some(Value::Object(members))) => {
            members.remove(&key.replace("~1", "/"));
        }
        (None, Some(Value::Array(items))) => items.clear(),
        (None, _) => unreachable!("only objects and arrays have children"),
    }
    value
}

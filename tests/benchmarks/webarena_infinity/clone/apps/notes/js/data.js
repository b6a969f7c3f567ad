const SEED = { notes: ["Tea"], unseen: "CANARY" };

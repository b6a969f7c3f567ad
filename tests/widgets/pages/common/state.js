// The application's own state, which tests read, and the data that the pages show.
export const state = (window.state = {});
export const main = document.querySelector("main");
export const $ = (selector) => document.querySelector(selector);
export const FRUITS = ["Apple", "Banana", "Cherry", "Pear"];
export const CARDS = ["Alpha", "Bravo", "Charlie", "Delta"];
export const PARTS = ["Nut", "Bolt", "Axle", "Gear", ...Array.from({ length: 56 }, (_, i) => `Part ${i + 5}`)].map(
  (name, i) => ({ id: i + 1, name, qty: ((i * 7) % 23) + 1 }),
);

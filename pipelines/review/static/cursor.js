// One of a page's cards is current, and the arrow keys move that.

const remembered = new Map();

export function cursorOver(cards) {
  const address = location.hash;
  let index = 0;
  const moveTo = (wanted, scroll = true) => {
    cards[index]?.classList.remove("current");
    index = Math.max(0, Math.min(cards.length - 1, wanted));
    cards[index]?.classList.add("current");
    if (scroll) cards[index]?.scrollIntoView({ block: "nearest" });
    remembered.set(address, index);
  };
  const columns = () => cards.filter((card) => card.offsetTop === cards[0].offsetTop).length;
  cards.forEach((card, place) => card.addEventListener("pointerdown", () => moveTo(place, false)));
  moveTo(remembered.get(address) ?? 0, false);
  return {
    get index() { return index; },
    shown: () => index && moveTo(index),
    keys: {
      ArrowLeft: () => moveTo(index - 1),
      ArrowRight: () => moveTo(index + 1),
      ArrowUp: () => moveTo(index - columns()),
      ArrowDown: () => moveTo(index + columns()),
    },
  };
}

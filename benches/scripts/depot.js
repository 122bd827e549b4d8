// A discrete-event simulation of parcels that pass through depots.

function Heap(before) {
  this.items = [];
  this.before = before;
}

Heap.prototype.push = function (item) {
  var items = this.items, at = items.length;
  while (at > 0 && this.before(item, items[(at - 1) >> 1])) {
    items[at] = items[(at - 1) >> 1];
    at = (at - 1) >> 1;
  }
  items[at] = item;
};

Heap.prototype.pop = function () {
  var items = this.items, top = items[0], last = items.pop(), at = 0;
  if (items.length == 0) return top;
  for (var child = 1; child < items.length; at = child, child = 2 * at + 1) {
    if (child + 1 < items.length && this.before(items[child + 1], items[child])) child++;
    if (!this.before(items[child], last)) break;
    items[at] = items[child];
  }
  items[at] = last;
  return top;
};

function iteration() {
  var state = 7, now = 0, delivered = [], depots = [];
  var random = limit => (state = (state * 48271) % 2147483647) % limit;
  var events = new Heap((a, b) => a.time < b.time);
  var after = (delay, action) => events.push({ time: now + delay, action: action });
  for (var i = 0; i < 40; i++) depots.push({ name: "depot-" + i, freeAt: 0, speed: 1 + random(5) / 4 });

  function arrive(parcel) {
    var depot = depots[random(depots.length)];
    parcel.route.push(depot.name);
    depot.freeAt = Math.max(depot.freeAt, now) + parcel.weight / depot.speed;
    after(depot.freeAt - now + random(30), () => (random(6) == 0 ? delivered.push(parcel) : arrive(parcel)));
  }

  for (var id = 0; id < 1500; id++) arrive({ id: id, weight: 1 + random(9), route: [] });
  while (events.items.length > 0) {
    var event = events.pop();
    now = event.time;
    event.action();
  }

  var legs = {};
  delivered.forEach(parcel => {
    var key = parcel.route.slice(-2).join(">").replace(/depot-/g, "");
    legs[key] = (legs[key] || 0) + parcel.weight;
  });
  var busiest = Object.keys(legs).sort((a, b) => legs[b] - legs[a] || (a < b ? -1 : 1)).slice(0, 200);
  var report = JSON.stringify(busiest.map(key => ({ leg: key, load: legs[key] })));
  return report.split("").reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 1000000007, Math.floor(now));
}

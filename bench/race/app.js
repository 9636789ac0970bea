// The single-page app of the `app` workload. The server returns one empty shell for every route, and each view, with
// its links, comes from a request for data.
import { h, render } from 'preact';

const id = Number(/\d+/.exec(location.pathname)?.[0] ?? 0);
const { title, linkedIds } = await (await fetch(`/data/${id}.json`)).json();
const links = linkedIds.map((linkedId) => h('li', {}, h('a', { href: `/item/${linkedId}` }, `Item ${linkedId}`)));
document.title = title;
render(
  h('main', {}, h('h1', {}, title), h('img', { src: '/logo.svg', alt: 'Logo' }), h('ul', {}, links)),
  document.body,
);

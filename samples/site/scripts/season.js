const month = new Date().getMonth();
if (month < 2 || month > 9) document.getElementById('banner').src = '/images/banner-winter.svg';

// No HTML file has this link, so only a crawl with a browser finds that it is broken.
const link = Object.assign(document.createElement('a'), { href: '/guides/sowing-calendar.html' });
link.textContent = 'What to sow this month';
document.querySelector('main').append(link);

"""The ground that a map stores: where its pictures saw footway, road, crosswalks and walls."""

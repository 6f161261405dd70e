-- One row per zone. Reads limits, which holds two maps (sensor, year) on the same ground.
select
    earlier.zone,
    earlier.year as year_from,
    later.year as year_to,
    earlier.sensor as sensor_from,
    later.sensor as sensor_to,
    earlier.limit_m as limit_from_m,
    later.limit_m as limit_to_m,
    earlier.high_m as high_from_m,
    later.high_m as high_to_m,
    earlier.area_m2,
    later.limit_m - earlier.limit_m as shift_m,
    later.high_m - earlier.high_m as high_shift_m
from limits as earlier
inner join limits as later on earlier.zone = later.zone and earlier.year < later.year
